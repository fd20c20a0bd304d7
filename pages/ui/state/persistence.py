"""Persist a session in the URL and in the browser tab's records, and migrate those of earlier versions."""

import base64
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

import streamlit as st

import dtree_core as dt
from dtree_core.io.options import MAX_BYTES
from dtree_core.io.workbook import list_sheet_names
from pages.ui.streamlit_compat import is_history_navigation

from . import settings
from .data_source import Upload, format_edited_slot
from .session import get_session
from .settings import DATA, LANG, LESSON, LESSON_STEP, PRESENT, REGISTRY, get_setting_values


def migrate_query(query: dict[str, str]) -> dict[str, str]:
    """Rename `number` to `homework_seed` in a teacher's `query` that lacks one, and return any other unchanged.

    An earlier version used the exercise number (default 1) as the seed.
    """
    if query.get("role") != "teacher" or "homework_seed" in query:
        return query
    others = {name: text for name, text in query.items() if name != "number"}
    return others | {"homework_seed": query.get("number", "1")}


def migrate_edited_slot(
    files: dict[str, Upload], fingerprint: str | None, last_options: dict[str, Any]
) -> dict[str, Upload]:
    """Return the `files` of a version 1 record, with the reading options added to the slot of the upload's edits.

    Version 1 stored only `last_options`, the options last in use. They differ from those of the edits if Back was
    pressed after editing, so the edited copy's header decides. `fingerprint` identifies an upload too large to store.
    An edited copy whose column count matches no candidate options is dropped.
    """
    upload = files.get("upload")
    prefix = format_edited_slot(upload.fingerprint if upload else fingerprint, {})
    migrated = dict(files)
    for slot in [slot for slot in files if slot.startswith(prefix)]:
        copy = migrated.pop(slot)
        options = _find_edited_options(upload, copy, last_options) if upload else last_options
        if options is not None:
            migrated[format_edited_slot(slot.removeprefix("edited "), options)] = copy
    return migrated


def _find_edited_options(upload: Upload, copy: Upload, last_options: dict[str, Any]) -> dict[str, Any] | None:
    """Return options that give `upload` the header of `copy`, or else its column count, or None if there are none."""
    sheet_options = [{"sheet": sheet} for sheet in upload.file.derive(list_sheet_names).value]
    fallback = None
    for _, expected in _read_headers(copy, [dict(copy.options)]):
        for options, header in _read_headers(upload, [last_options, {}, *sheet_options]):
            if header == expected:
                return options
            if fallback is None and len(header) == len(expected):
                fallback = options
    return fallback


def _read_headers(file: Upload, candidates: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Yield each of the `candidates` options with which `file` is readable, and the header that it gives."""
    for options in candidates:
        with suppress(dt.DataError):
            yield options, list(file.file.derive(dt.read_table, **options).value.frame.columns)


_START_PARAMETERS = (LANG.name, LESSON.name, LESSON_STEP.name, PRESENT.name)


def load_language_from_url() -> None:
    """Read the language from the session's first URL. Page titles need it before the page is known."""
    if get_session().page is None and st.query_params.get(LANG.name) in LANG.codec.choices:
        LANG.put(st.query_params[LANG.name])


def load_settings_from_url(page: str) -> list[str]:
    """After navigation by a link, Back or Forward, replace the settings with the URL's.

    Return the invalid parameters as `name=text`. On any other run the session's settings take precedence, because
    the URL that the browser reports may be one update behind.
    A URL without settings only closes the lesson. A Start URL without `data` is merged into the current settings.
    """
    query = migrate_query({name: text for name, text in st.query_params.items() if name in REGISTRY})
    has_navigated = get_session().page != page or is_history_navigation()
    get_session().page = page
    if has_navigated:
        LESSON.reset()  # The link to Start in the top bar leads to the list of lessons.
        LESSON_STEP.reset()
    if not (has_navigated and query):
        return []
    values, invalid_parameters = {}, []
    for name, text in query.items():
        try:
            values[name] = REGISTRY[name].codec.read(text)
        except ValueError:
            invalid_parameters.append(f"{name}={text}")
    values[LANG.name] = LANG.get()  # Only `load_language_from_url` reads it, so Back does not change it.
    if page != "start" or DATA.name in values:  # A lesson has its own tables, and leaves the other settings alone.
        get_setting_values().clear()
        get_session().has_url_settings = True
    get_setting_values().update(values)
    return invalid_parameters


def open_lesson(name: str | None) -> None:
    """Show the lesson `name`, or the list of lessons for None, as a new history entry."""
    LESSON.put(name)
    LESSON_STEP.reset()
    get_session().history_entry_id = uuid4().hex


def serialize_settings(page: str | None) -> dict[str, str]:
    """Return the query parameters for `page`. For None, return only those that all pages share.

    Unpublished settings, None and default values are omitted, except that `data` is always included.
    """
    return {
        name: setting.codec.write(setting.get())
        for name, setting in REGISTRY.items()
        if setting.page in (None, page)
        and setting.is_published()
        and setting.get() is not None
        and (name == DATA.name or not setting.is_default)
    }


def serialize_stored_settings() -> dict[str, str]:
    """Return the shared settings that Start's URL omits, for the tab to store. It is empty if all are defaults."""
    query = {name: text for name, text in serialize_settings(None).items() if name not in _START_PARAMETERS}
    return {} if query == {DATA.name: DATA.base_default} else query


def publish_url(page: str) -> dict[str, str]:
    """Update `st.query_params`, and return the path, query, shared query and history entry id for page.js."""
    query = serialize_settings(page)
    shared = {name: text for name, text in query.items() if REGISTRY[name].page is None}
    if page == "start":
        query = {name: text for name, text in query.items() if name in _START_PARAMETERS}
    # Streamlit passes its copy of the query to the next session. On the first page, a write would add a history entry.
    if not get_session().is_first_page and query != st.query_params.to_dict():
        st.query_params.from_dict(query)
    return {
        "path": "" if page == "start" else page,
        "query": urlencode(query),
        "shared": urlencode(shared),
        "entry_id": get_session().history_entry_id,
    }


RECORD_VERSION = 2
MAX_RECORD_LENGTH = 2_400_000
"""In characters. It is below the smallest `sessionStorage` limit among the common browsers."""
_MAX_COMPRESSION_INPUT_BYTES, _COMPRESSION_BLOCK_BYTES = 16 * 2**20, 2**19


class NewerVersionError(Exception):
    """A record's version is greater than `RECORD_VERSION`."""


def _compress_upload(file: Upload) -> str | None:
    """Return the cached Base64 of the compressed content of `file`, or None if it is too large for a record."""
    return file.file.derive(_compress_content).value


def _compress_content(content: bytes) -> str | None:
    """Return `content` compressed and in Base64, or None if that would exceed `MAX_RECORD_LENGTH` characters."""
    if len(content) > _MAX_COMPRESSION_INPUT_BYTES:
        return None
    compressor, compressed = zlib.compressobj(3), b""
    for start in range(0, len(content), _COMPRESSION_BLOCK_BYTES):
        compressed += compressor.compress(content[start : start + _COMPRESSION_BLOCK_BYTES])
        if len(compressed) * 4 / 3 > MAX_RECORD_LENGTH:
            return None
    text = base64.b64encode(compressed + compressor.flush()).decode()
    return text if len(text) <= MAX_RECORD_LENGTH else None


def serialize_files() -> tuple[str, list[str]]:
    """Return the files record, and the names of the files that do not fit in it.

    Small files, such as edited copies, are stored first. Files have their own record because they seldom change.
    """
    remaining_length = MAX_RECORD_LENGTH
    entries = {slot: dict[str, Any](name=name) for slot, name in get_session().lost_files.items()}
    too_large = []
    for slot, file in sorted(get_session().files.items(), key=lambda item: len(item[1].content)):
        entries[slot] = {"name": file.name}
        if (content := _compress_upload(file)) and len(content) <= remaining_length:
            remaining_length -= len(content)
            entries[slot] |= {"content": content, "options": file.options, "is_a_file": file.is_from_file}
        else:
            too_large.append(file.name)
    return _serialize_record(entries), too_large


def serialize_choices() -> str:
    """Return the record of the session's settings, practice progress and confirmed computations."""
    on_upload = get_session().upload_settings
    serialized = {name: REGISTRY[name].codec.write(value) for name, value in on_upload.items() if value is not None}
    entries = {
        "on_upload": serialized,
        "practice": get_session().practice,
        "settings": serialize_stored_settings(),
        "searched": get_session().search_digest,
        "is_comparison_open": get_session().is_comparison_open,
        "started_work": get_session().confirmed_jobs,
    }
    return _serialize_record({name: value for name, value in entries.items() if value})


def _serialize_record(entries: dict[str, Any]) -> str:
    """Return `entries` as versioned JSON, or an empty string if there are none."""
    return json.dumps({"version": RECORD_VERSION, "entries": entries}) if entries else ""


def restore_session(files_text: str, choices_text: str) -> None:
    """Load both records into the session. Either text may be empty. Raise `NewerVersionError` for a newer record.

    The session's own files, upload settings and URL settings take precedence; its practice progress is replaced.
    """
    files_version, file_entries = _parse_record(files_text)
    _, choice_entries = _parse_record(choices_text)
    files = {slot: _unpack_file(entry) for slot, entry in file_entries.items() if "content" in entry}
    if files_version == 1:
        on_upload = choice_entries.get("on_upload", {})
        options = settings.READ_OPTIONS.codec.read(on_upload.get(settings.READ_OPTIONS.name, "{}"))
        files = migrate_edited_slot(files, on_upload.get(settings.FILE_FINGERPRINT.name), options)
    get_session().files = files | get_session().files
    for slot, entry in file_entries.items():
        if "content" not in entry and slot not in get_session().files:
            get_session().lost_files[slot] = str(entry["name"])
    _restore_choices(choice_entries)


def _parse_record(text: str) -> tuple[int, dict[str, Any]]:
    """Return the record's version and entries, which are {} for empty `text`. Raise `NewerVersionError` if too new."""
    if not text:
        return RECORD_VERSION, {}
    record = json.loads(text)
    if record["version"] > RECORD_VERSION:
        raise NewerVersionError(record["version"])
    return record["version"], dict(record["entries"])


def _unpack_file(entry: dict[str, Any]) -> Upload:
    """Decode a file's record `entry`, truncating the decompressed content to `MAX_BYTES + 1` bytes."""
    content = zlib.decompressobj().decompress(base64.b64decode(entry["content"]), MAX_BYTES + 1)
    return Upload(str(entry["name"]), content, dict(entry["options"]), bool(entry["is_a_file"]))


def _restore_choices(entries: dict[str, Any]) -> None:
    """Merge the choices record's `entries` into the session. Its own values take precedence, except `practice`."""
    state = get_session()
    state.upload_settings = state.upload_settings or _parse_settings(entries.get("on_upload", {}))
    state.practice = dict(entries.get("practice", state.practice))
    state.confirmed_jobs = dict(entries.get("started_work", {})) | state.confirmed_jobs
    if not state.search_digest:
        state.search_digest = str(entries.get("searched", ""))
        state.is_comparison_open = bool(entries.get("is_comparison_open"))
    if not state.has_url_settings:
        get_setting_values().update(_parse_settings(entries.get("settings", {})))


def _parse_settings(query: dict[str, str]) -> dict[str, Any]:
    return {name: REGISTRY[name].codec.read(text) for name, text in query.items()}
