"""Read the style sheets and scripts, which need no build step."""

import json
import re
from functools import cache
from pathlib import Path

_ASSET_DIRECTORY = Path(__file__).parent
_IMPORT = re.compile(r'^import (?:\{[^}]*\}|(\w+)) from "([^"]+)"( with \{ type: "text" \})?;\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?!default)", re.MULTILINE)


@cache
def read_asset(path: str | Path) -> str:
    """Return a file's content. A relative `path` is resolved against this module's directory."""
    return (_ASSET_DIRECTORY / path).read_text("utf-8")


@cache
def bundle_script(path: str | Path) -> str:
    """Return an ES module with all its imports inlined, for hosts that take a single script.

    The modules then share one scope, so their top-level names must differ. An import that does not begin with a dot is
    resolved against this module's directory.
    """
    return _inline_imports(_ASSET_DIRECTORY / path, set())


def _inline_imports(path: Path, visited: set[Path]) -> str:
    """Return the script at `path` with its imports inlined, skipping and extending `visited`."""

    def resolve_import(match: re.Match[str]) -> str:
        name, source, is_text = match.groups()
        file = ((path.parent if source.startswith(".") else _ASSET_DIRECTORY) / source).resolve()
        if is_text:
            return f"const {name} = {json.dumps(read_asset(file))};\n"
        if file in visited:
            return ""
        visited.add(file)
        return _EXPORT.sub("", _inline_imports(file, visited))

    return _IMPORT.sub(resolve_import, read_asset(path))
