"""The session's files, the current table and dataset, and their split into training and held-out rows."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

import dtree_core as dt

from . import case_files, settings
from .cache import Cached
from .result_cache import RESULTS
from .session import get_session
from .settings import SAMPLE_DIRECTORY, SAMPLES, Sample, Scope, memoize_per_run, select_scope_values

_CONTENTS: WeakValueDictionary[str, Cached[bytes]] = WeakValueDictionary()
"""File contents by digest, so that sessions that upload the same file share its bytes."""


@dataclass
class Upload:
    """A user's file and its reading options. `file` holds `content` under its SHA-256 digest."""

    name: str
    content: bytes
    options: Mapping[str, Any] = field(default_factory=dict)  # the user's overrides of the detected reading options
    is_from_file: bool = True  # False for pasted text and edited copies
    file: Cached[bytes] = field(init=False)

    def __post_init__(self) -> None:
        digest = hashlib.sha256(self.content).hexdigest()
        self.file = _CONTENTS.setdefault(digest, Cached(digest, self.content, frozenset({digest})))
        self.content = self.file.value

    @property
    def fingerprint(self) -> str:
        """A prefix of the digest, with which a URL identifies this file."""
        return str(self.file.key)[:8]

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """Return a copy whose reading options are replaced by `options`, not merged with them."""
        other = copy(self)
        other.options = options
        return other


def store_upload(slot: str, file: Upload | None) -> None:
    """Store `file` in the session's `slot`, or empty the slot if `file` is None."""
    get_session().lost_files.pop(slot, None)
    if file:
        get_session().files[slot] = file
    else:
        get_session().files.pop(slot, None)


def format_edited_slot(table_id: object, options: Mapping[str, Any]) -> str:
    """Return the slot for the edited copy of a table that is read with `options`.

    `table_id` is a sample's code, a file's digest or the points' id. The format is part of the tab's record.
    """
    return f"edited {table_id} {json.dumps(options, sort_keys=True)}" if options else f"edited {table_id}"


def compute_points_table_id(generator_options: Mapping[str, Any]) -> str:
    """Return the `table_id` of the generated points for `format_edited_slot`.

    The hashed text is part of the tab's record. Its strings are constants, and must not follow a rename in the code.
    """
    options = [list(item) for item in generator_options.items()]
    identity = [{"function": ("pages.ui.state.source", "_points")}, ["points"], {"items": options}]
    return hashlib.sha256(repr(identity).encode()).hexdigest()


def list_edited_options(file: Upload) -> list[dict[str, Any]]:
    """Return each set of reading options under which `file` has an edited copy."""
    prefix = format_edited_slot(file.file.key, {})
    return [json.loads(slot.removeprefix(prefix) or "{}") for slot in get_session().files if slot.startswith(prefix)]


def discard_edited_copies(file: Upload) -> None:
    for options in list_edited_options(file):
        store_upload(format_edited_slot(file.file.key, options), None)


def evict_unreferenced_results() -> None:
    """Evict the cached results of files that no session references any more."""
    RESULTS.evict_orphans(set(_CONTENTS))


MIN_ROW_COUNT_FOR_HOLD_OUT = 100
DEFAULT_HOLD_OUT_PERCENT = 30


class MissingUploadError(Exception):
    """The URL refers to an upload that this session does not have."""


class MissingTestFileError(MissingUploadError):
    """The URL refers to a test file that this session does not have."""


def get_upload(slot: str = "upload") -> Upload | None:
    """Return the session's file in `slot`, if any. The table's file gets its reading options from the settings."""
    file = get_session().files.get(slot)
    return file.with_options(settings.READ_OPTIONS.get()) if file and slot == "upload" else file


def has_linked_table() -> bool:
    """Return whether the upload is the file that the settings refer to. A version 1 link matches any upload."""
    uploaded_file = get_upload()
    return uploaded_file is not None and settings.FILE_FINGERPRINT.get() in (None, uploaded_file.fingerprint)


def get_sample() -> Sample | None:
    """Return the selected sample, or None if the upload is selected."""
    return SAMPLES.get(settings.DATA.get())


@memoize_per_run
def load_table() -> Cached[dt.Table]:
    """Return the current table, with the user's cell edits and column kinds.

    Raise `MissingUploadError` if the session lacks its file, and `DataError` if it is unreadable.
    """
    file, options = resolve_read_arguments()
    return file.derive(dt.read_table, **options)


def resolve_original_file() -> tuple[Cached[Any], dict[str, Any]]:
    """Return the file without cell edits, and its reading options. Raise `MissingUploadError` if it is absent."""
    if selected_sample := get_sample():
        name = selected_sample.file_name
        return Cached(name, SAMPLE_DIRECTORY / name) if name else Cached("points", None).derive(
            _generate_points_csv, **get_point_options()
        ), {}
    if (uploaded_file := get_upload()) and has_linked_table():
        return uploaded_file.file, dict(uploaded_file.options)
    raise MissingUploadError


def load_unedited_table() -> dt.Table:
    """Return the table without cell edits. Default targets and features come from it, so that edits change neither."""
    file, options = resolve_original_file() if get_edited_copy() else resolve_read_arguments()
    return file.derive(dt.read_table, **options).value


def list_excluded_columns() -> list[str]:
    """Return the current names of the columns that were excluded before any edit."""
    before = load_unedited_table()
    return get_column_names(index for index, name in enumerate(before.frame.columns) if name in before.excluded)


def resolve_edited_slot() -> str:
    """Return the slot of the current table's edited copy.

    It depends on the file and its reading options. A sample has one slot for all languages.
    """
    if selected_sample := get_sample():
        table_id = settings.DATA.get() if selected_sample.file else compute_points_table_id(get_point_options())
        return format_edited_slot(table_id, {})
    file, options = resolve_original_file()
    return format_edited_slot(file.key, options)


def get_edited_copy() -> Upload | None:
    """Return the current table's edited copy, if any. It is stored in the tab, not the URL, so Back keeps it.

    Raise `MissingUploadError` if the session lacks the original file.
    """
    return get_upload(resolve_edited_slot())


def save_upload_settings() -> None:
    """Save the upload's table settings, so that switching to a sample does not lose them.

    Also set `FILE_FINGERPRINT`. Do nothing unless the upload is selected and is the file that the settings refer to.
    """
    if settings.DATA.get() == settings.UPLOAD and (uploaded_file := get_upload()) and has_linked_table():
        settings.FILE_FINGERPRINT.put(uploaded_file.fingerprint)
        get_session().upload_settings = select_scope_values(Scope.TABLE)


def restore_upload_settings() -> None:
    """Restore the values that `save_upload_settings` saved, if the upload is selected."""
    if settings.DATA.get() == settings.UPLOAD:
        settings.get_setting_values().update(get_session().upload_settings)


def resolve_read_arguments() -> tuple[Cached[Any], dict[str, Any]]:
    """Return the file and the keyword arguments of `dt.read_table` for the current table."""
    file, options = (edited.file, dict(edited.options)) if (edited := get_edited_copy()) else resolve_original_file()
    if kinds := settings.KINDS.get():
        header = file.derive(dt.read_table, **options).value.frame.columns
        selected_kinds = {name: kind for index, kind in kinds for name in header[index : index + 1]}
        options["kinds"] = options.get("kinds", {}) | selected_kinds
    return file, options


def get_point_options() -> dict[str, Any]:
    """Return the keyword arguments of `dt.make_points`."""
    return {
        point_setting.name: point_setting.get()
        for point_setting in (settings.SHAPE, settings.SIZE, settings.NOISE, settings.SEED)
    }


def get_true_boundary() -> str | None:
    """Return the class boundary's shape if the dataset is the generated points with both coordinates, else None."""
    data = load_dataset().value
    is_generated = settings.DATA.get() == "points" and (data.features, data.targets) == (("x₁", "x₂"), ("y",))
    return settings.SHAPE.get() if is_generated else None


def _generate_points_csv(_: None, **options: Any) -> bytes:
    return dt.to_csv(dt.make_points(**options))


@memoize_per_run
def list_columns() -> list[str]:
    return list(load_table().value.frame.columns)


def get_column_names(positions: Iterable[int | None]) -> list[str]:
    """Return the names of the columns at `positions`, skipping None and positions that are out of range."""
    column_names = list_columns()
    return [column_names[index] for index in positions if index is not None and index < len(column_names)]


def get_column_index(column: str) -> int:
    return list_columns().index(column)


def resolve_target_indices() -> list[int]:
    """Return the column indices of the selected targets, or else that of the unedited table's default target."""
    selected_indices = [index for index in settings.TARGETS.get() or () if index < len(list_columns())]
    unedited = load_unedited_table()
    return selected_indices or [list(unedited.frame.columns).index(unedited.default_target)]


def _infer_features_before_edits(targets: Sequence[int]) -> tuple[int, ...]:
    """Return the column indices of the unedited table's default features for `targets`.

    An edit must not add an id column or drop a feature. Only filling or emptying a whole column changes the result.
    """
    before, current = load_unedited_table(), load_table().value
    original_names, numeric_indices = (
        list(before.frame.columns),
        {index for index, kind in settings.KINDS.get() if kind == "number"},
    )
    default_features = set(before.list_default_features([original_names[index] for index in targets]))
    return tuple(
        index
        for index, (name, current_name) in enumerate(zip(original_names, current.frame.columns, strict=False))
        if index not in targets
        and current.frame[current_name].notna().any()
        and (name in default_features or index in numeric_indices or before.frame[name].isna().all())
    )


def _infer_task_before_edits(targets: Sequence[int]) -> str | None:
    """Return the unedited table's task for integer `targets`, where it depends on the row count; otherwise None."""
    current = load_table().value
    if not all(
        current.get_kind(name) == "number" and not (current.frame[name] % 1).any() for name in get_column_names(targets)
    ):
        return None
    file, options = resolve_original_file()
    before = file.derive(dt.read_table, **options)
    target_names = before.value.frame.columns[list(targets)].tolist()
    if (
        any(before.value.get_kind(name) != "number" for name in target_names)
        or dict(settings.KINDS.get()).keys() & targets
    ):
        return None
    with suppress(dt.DataError):  # The edits may be what makes the target usable, as in a column that was empty.
        return "numbers" if before.derive(dt.Table.dataset, target=target_names).value.is_regression else "classes"
    return None


def build_dataset_options() -> dict[str, Any]:
    """Return the keyword arguments of `Table.dataset` for the current settings, omitting those that are None.

    For an edited table, the default targets, features and task come from the original. A binned target has no `task`.
    """
    targets, features, selected_sample = settings.TARGETS.get(), settings.FEATURES.get(), get_sample()
    task = settings.TASK.get() or (selected_sample.task if selected_sample and settings.TARGETS.is_default else None)
    if get_edited_copy():
        targets = tuple(resolve_target_indices())
        features = _infer_features_before_edits(targets) if features is None else features
        task = task or _infer_task_before_edits(targets)
    options: dict[str, Any] = {
        "target": get_column_names(targets or ()) or None,
        "features": None if features is None else get_column_names(features),
        "task": task,
        "bins": {name: count for index, count in settings.BINS.get() for name in get_column_names([index])} or None,
    }
    if options["bins"] and set(options["bins"]) & set(options["target"] or [load_table().value.default_target]):
        options["task"] = None
    return {name: value for name, value in options.items() if value is not None}


@memoize_per_run
def load_dataset() -> Cached[dt.Dataset]:
    """Return the current dataset, before any rows are held out.

    Raise as `load_table` does, and `DataError` if the targets, features or bins are unusable.
    """
    return load_table().derive(dt.Table.dataset, **build_dataset_options())


def get_test_file() -> Upload | None:
    """Return the uploaded test file if it is in use."""
    return get_upload("test") if settings.TEST_FILE.get() else None


def restore_original() -> None:
    """Discard the table's cell edits. While the dataset is then invalid, reset all bins, and then all kinds.

    The edited cells may have been what allowed them.
    """
    store_upload(resolve_edited_slot(), None)
    settings.EDITED.reset()
    for column_setting in (settings.BINS, settings.KINDS):
        try:
            load_dataset()
        except dt.DataError:
            column_setting.reset()


def get_textbook_hold_out() -> list[int] | None:
    """Return the 1-based rows that the sample's source holds out, or None if it has none or a percentage is set."""
    selected_sample = get_sample()
    return selected_sample.held_out if selected_sample and settings.HOLD_OUT.get() is None else None


def resolve_hold_out_percent() -> int:
    """Return the percentage of rows to hold out. Small tables default to 0, to reproduce the textbooks' numbers."""
    if (percent := settings.HOLD_OUT.get()) is not None:
        return percent
    return DEFAULT_HOLD_OUT_PERCENT if len(load_dataset().value) >= MIN_ROW_COUNT_FOR_HOLD_OUT else 0


@memoize_per_run
def split_rows() -> tuple[Cached[dt.Dataset], Cached[pd.DataFrame | None]]:
    """Return the training dataset and the held-out rows. The latter's value is None if there are none.

    They come from the test file, else the sample's textbook split, else the hold-out percentage. Raise
    `MissingTestFileError` if the settings refer to a test file that the session lacks.
    """
    data = load_dataset()
    if test := get_test_file():
        return data, data.derive(case_files.read_test_rows, test.file)
    if settings.TEST_FILE.get():
        raise MissingTestFileError
    if row_numbers := get_textbook_hold_out():
        parts = data.derive(_split_by_row_numbers, row_numbers)
    elif percent := resolve_hold_out_percent():
        parts = data.derive(dt.hold_out, percent / 100, settings.SEED.get())
    else:
        return data, Cached(None, None)
    return parts.wrap_part("training", parts.value[0]), parts.wrap_part("held out", parts.value[1].frame)


def _split_by_row_numbers(data: dt.Dataset, row_numbers: list[int]) -> tuple[dt.Dataset, dt.Dataset]:
    """Return the training and held-out datasets, where `row_numbers` are the 1-based held-out rows."""
    is_held_out = np.isin(data.frame.index + 1, row_numbers)
    return data.take(~is_held_out), data.take(is_held_out)
