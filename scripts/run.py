"""Set up .venv if need be, then start the app, or with `test` run the tests. Other arguments are passed on."""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
RECOMMENDED_VERSION = "3.14"
"""The latest Python for which every requirement has a wheel."""
RUNNING_VERSION = "{}.{}".format(*sys.version_info)


def read_environment_version() -> str:
    """Return the "major.minor" version of the interpreter in .venv, or "" if it does not start or has no pip.

    pyvenv.cfg is not reliable: `venv.create` rewrites it but keeps the links to an earlier interpreter.
    """
    try:
        command = [str(PYTHON), "-c", "import pip, sys; print(*sys.version_info[:2], sep='.')"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def install(requirements: str) -> None:
    """Install the `requirements` file into .venv. Nothing is downloaded if it is unchanged since the last install."""
    version = read_environment_version()
    if version not in (RUNNING_VERSION, RECOMMENDED_VERSION):
        venv.create(ENVIRONMENT, clear=True, with_pip=True, symlinks=sys.platform != "win32")
        version = RUNNING_VERSION
    contents = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", requirements))
    expected_record = f"python{version}".encode() + contents
    record_path = ENVIRONMENT / f"installed-{requirements}"
    if record_path.exists() and record_path.read_bytes() == expected_record:
        return
    if subprocess.call([PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "-r", ROOT / requirements]):
        sys.exit(format_install_error(requirements, version))
    record_path.write_bytes(expected_record)


def format_install_error(requirements: str, version: str) -> str:
    message = f"The packages in {requirements} could not be installed on Python {version}."
    if version == RECOMMENDED_VERSION:
        return message
    launcher = "py -" if sys.platform == "win32" else "python"
    return (
        f"{message} Some of them need a C compiler on that version. Python {RECOMMENDED_VERSION} needs none:\n"
        f"    {launcher}{RECOMMENDED_VERSION} scripts/run.py"
    )


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 14):
        sys.exit("Decision Tree Lab needs Python 3.14 or later.")
    if arguments[:1] == ["test"]:
        install("requirements-dev.txt")
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "2", *arguments[1:]], cwd=ROOT)
    install("requirements.txt")
    try:
        return subprocess.call([PYTHON, ROOT / "scripts" / "launch.py", *arguments])
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
