"""The message catalogues: one directory per language, with the same keys in each."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from dtree_core.data.notes import NOTE_TEMPLATES
from dtree_core.errors import MESSAGES, check_choice
from dtree_core.messages import format_message

LANGUAGES = {"en": "English", "zh": "中文"}
_language: ContextVar[str] = ContextVar("language")


def get_language() -> str:
    """Return the current language code. Raise LookupError outside `use_language`."""
    return _language.get()


def match_language(locale: str) -> str:
    """Return the most specific code in `LANGUAGES` that matches a browser locale such as "zh-CN", or "en"."""
    matches = (code for code in LANGUAGES if f"{locale}-".lower().startswith(f"{code}-".lower()))
    return max(matches, key=len, default="en")


@contextmanager
def use_language(code: str) -> Iterator[None]:
    """Set the language of all messages in the current context for the block. There is no default language."""
    token = _language.set(check_choice("lang", code, list(LANGUAGES)))
    try:
        yield
    finally:
        _language.reset(token)


@cache
def load_catalogue(code: str) -> Mapping[str, Any]:
    """Return every entry of the language `code`, keyed by "table.key". Errors and notes default to English."""
    entries: dict[str, Any] = {f"error.{key}": message for key, message in MESSAGES.items()}
    entries |= {f"note.{key}": sentence for key, sentence in NOTE_TEMPLATES.items()}
    # Hidden files are skipped: on a FAT drive macOS adds a binary "._NAME" beside each file.
    for path in sorted((Path(__file__).parent / "catalogues" / code).glob("[!.]*.toml")):
        for table, table_entries in tomllib.loads(path.read_text("utf-8")).items():
            entries |= {f"{table}.{key}": value for key, value in table_entries.items()}
    return entries


def get_entry(key: str) -> Any:
    """Return the unformatted entry for `key` in the current language."""
    return load_catalogue(get_language())[key]


def t(key: str, /, **params: object) -> str:
    """Translate `key` and fill its placeholders from `params`, without escaping.

    For a widget's label, `params` must not hold a user's text, which would be parsed as Markdown.
    """
    return format_message(get_entry(key), params, get_language())


def translate_labels(table: str, codes: Iterable[Any]) -> dict[Any, str]:
    """Map each of `codes` to its message in the catalogue table `table`."""
    return {code: t(f"{table}.{code}") for code in codes}


def format_list(items: Iterable[object], max_count: int = 6) -> str:
    """Join the first `max_count` items with the language's comma, and append "…" if there are more."""
    texts = list(map(str, items))
    return t("word.comma").join([*texts[:max_count], "…"] if len(texts) > max_count else texts)
