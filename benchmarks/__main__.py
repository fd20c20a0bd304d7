"""Run groups of benchmarks and print a Markdown table for each."""

import argparse
import os
from importlib import import_module
from pathlib import Path

GROUPS = {
    "peers": "Beside the peers",
    "ordinary": "Ordinary course work",
    "real": "Real tables",
    "features": "Every feature",
    "wide": "Other work",
    "scale": "Scale",
    "browser": "In the browser",
    "classroom": "A class on one server",
}
"""The title of each group. A group is a module of this package with `run(settings) -> Iterator[Measurement]`."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="group", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--only", default="", metavar="TEXT", help="measure only the work whose name contains this")
    parser.add_argument("--repeats", type=int, default=5, help="runs to take the best of (default: %(default)s)")
    parser.add_argument("--adult", type=Path, metavar="CSV", help="UCI's Adult table, with a header and the class last")
    parser.add_argument("--tables", type=Path, metavar="DIRECTORY", help="CSV files with a header and the target last")
    parser.add_argument("--weka", type=Path, default=Path("/usr/share/java/weka.jar"), metavar="JAR")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.groups if name not in GROUPS]:
        parser.error(f"no such group: {', '.join(unknown)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.adult and not arguments.adult.is_file():
        parser.error(f"no such file: {arguments.adult}")
    if arguments.tables and not any(arguments.tables.glob("*.csv")):
        parser.error(f"no CSV file in: {arguments.tables}")

    # Libraries size their thread pools as they are imported, which is why the other modules are imported only below.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from .measurement import Settings, describe_machine, print_table

    settings = Settings(arguments.repeats, arguments.only, arguments.adult, arguments.weka, arguments.tables)
    print(describe_machine())
    for name in arguments.groups or GROUPS:
        print_table(GROUPS[name], import_module(f"{__package__}.{name}").run(settings))


if __name__ == "__main__":
    main()
