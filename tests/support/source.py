"""The syntax trees of the project's source files."""

import ast
from functools import cache

from tests.support.tables import ROOT


@cache
def parse_modules(*directories):
    """Parse every module in `directories`, keyed by dotted name. A package's name ends in `.__init__`."""
    paths = [path for directory in directories for path in (ROOT / directory).rglob("[!.]*.py")]
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8")) for path in paths
    }


def list_syntax_nodes(*directories):
    """List every syntax node of the modules in `directories`."""
    return [node for module in parse_modules(*directories).values() for node in ast.walk(module)]
