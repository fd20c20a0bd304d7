"""`Table`: the typed columns of a file, from which a `Dataset` is built by choosing the target and the features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.data.binning import Bins
from dtree_core.data.dataset import Dataset, resolve_column_names
from dtree_core.data.notes import Note, emit_warnings
from dtree_core.data.schema import ParseOptions
from dtree_core.errors import DataError, check_choice

from .options import Kind
from .roles import ExclusionReason, is_id_name

type Task = Literal["classes", "numbers"]
TASKS: tuple[Task, ...] = ("classes", "numbers")
FRAME_FORMAT = "frame"
"""The `format` of a table that was passed as a DataFrame."""

_MIN_CLASS_LIMIT, _MAX_CLASS_LIMIT, _MAX_CLASSES_PER_ROW = 3, 10, 2 / 3


@dataclass(frozen=True, eq=False)
class Table:
    """Every column, as float64, datetime64 or categories of text, and how the file was read.

    `excluded` has the columns that are not features by default, each with the reason. `likely_targets` has the
    default target first, and `target_note` says why. A setting that does not apply to the file is None.
    `kinds` has only the kinds that the caller chose.
    """

    frame: pd.DataFrame
    notes: tuple[Note, ...]
    excluded: Mapping[str, Note]
    likely_targets: tuple[str, ...]
    target_note: Note
    format: str
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool = True
    parse_options: ParseOptions = field(default_factory=ParseOptions)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    exclusion_reasons: Mapping[str, ExclusionReason] = field(default_factory=dict, repr=False)
    """The typed reason behind each note of `excluded`."""
    rejected_kind_notes: tuple[Note, ...] = field(default=(), repr=False)
    """Those of `notes` which say that a categorical column could instead be numbers or dates."""

    @property
    def default_target(self) -> str:
        return self.likely_targets[0]

    def list_default_features(self, targets: Sequence[str]) -> list[str]:
        """Return the columns that are neither `targets` nor excluded, or if there are none, the non-empty others."""
        candidates = [name for name in self.frame.columns if name not in targets]
        features = [name for name in candidates if name not in self.excluded]
        return features or [
            name for name in candidates if self.exclusion_reasons.get(name) is not ExclusionReason.EMPTY
        ]

    def get_kind(self, column: str) -> Kind:
        """Return whether the column named `column` holds numbers, dates or categories."""
        dtype_kind = self.frame[column].dtype.kind
        return "number" if dtype_kind == "f" else "date" if dtype_kind == "M" else "category"

    def dataset(
        self,
        *,
        target: str | Sequence[str] | None = None,
        features: Sequence[str] | None = None,
        task: Task | None = None,
        bins: Mapping[str, int] | None = None,
    ) -> Dataset:
        """Build a Dataset. The parameters are those of `load`.

        `features` defaults to all columns but the targets and the excluded ones. An id column named in `features`
        becomes categorical. `bins` maps a column's name to its number of bins. Without `task`, a numeric target with
        few distinct integers becomes classes, unless `kinds` names it. An uncertain choice of target or features issues
        a `DataWarning`.
        """
        targets = resolve_column_names(self.frame, self.default_target if target is None else target)
        default_names = self.list_default_features(targets)
        feature_names = resolve_column_names(self.frame, default_names if features is None else features)
        bins_by_name = self._compute_bins(bins or {})
        numeric_targets = [name for name in targets if self.get_kind(name) == "number" and name not in bins_by_name]
        if task is None:
            has_classes = all(
                name not in self.kinds and _has_few_integers(self.frame[name]) for name in numeric_targets
            )
        else:
            has_classes = check_choice("task", task, TASKS) == "classes"

        requested_ids = [
            name
            for name in feature_names
            if self.exclusion_reasons.get(name) is ExclusionReason.ID and name not in (*default_names, *targets)
        ]
        frame = self._convert_to_categories(requested_ids + (numeric_targets if has_classes else []), bins_by_name)
        data = Dataset.from_frame(frame, targets, feature_names)
        if task == "numbers" and not data.is_regression:
            raise DataError("not_numeric", column=targets[0])

        used_names, uses_default_features = {*feature_names, *targets}, features is None
        # An exclusion is not a warning if the caller has named the features.
        notes = [
            replace(note, warning=note.warning and uses_default_features)
            for name, note in self.excluded.items()
            if name not in used_names
        ]
        if uses_default_features:
            fallback_names = [
                name for name in default_names if name in self.excluded and self.get_kind(name) == "category"
            ]
            notes += [Note("only_feature", {"column": name}, warning=True) for name in fallback_names]
        if target is None:
            notes.append(self.target_note)
        if task is None:
            notes += [
                Note("whole_classes" if has_classes else "regression", {"column": name}) for name in numeric_targets
            ]
        notes += [Note("binned", {"column": name, "count": len(bins_by_name[name].labels)}) for name in bins_by_name]
        emit_warnings(notes)
        file_notes = [note for note in self.notes if self._is_relevant(note, used_names, uses_default_features)]
        frame = _sort_bin_categories(data.frame, bins_by_name)
        return replace(
            data,
            frame=frame,
            notes=(*file_notes, *notes, *data.notes),
            bins=bins_by_name,
            parse_options=self.parse_options,
        )

    def _is_relevant(self, note: Note, used_names: set[str], uses_default_features: bool) -> bool:
        """Return False for a warning about an unused column, unless another kind could make it a default feature."""
        name = str(note.facts.get("column", ""))
        if not note.warning or not name or name in used_names:
            return True
        return uses_default_features and note in self.rejected_kind_notes and not is_id_name(name)

    def _compute_bins(self, bin_counts: Mapping[str, int]) -> dict[str, Bins]:
        resolve_column_names(self.frame, list(bin_counts))  # Raises DataError for an unknown name.
        return {name: Bins.from_column(self.frame[name], count) for name, count in bin_counts.items()}

    def _convert_to_categories(self, names: Sequence[str], bins_by_name: Mapping[str, Bins]) -> pd.DataFrame:
        """Return a copy of `frame` with the numeric columns among `names` as categories, and with bin labels."""
        frame = self.frame.copy(deep=False)
        for name in names:
            if self.get_kind(name) == "number":
                frame[name] = _convert_numbers_to_categories(frame[name], as_text=self.format != FRAME_FORMAT)
        for name, bins in bins_by_name.items():
            frame[name] = bins.label_values(self.frame[name])
        return frame


def _has_few_integers(column: pd.Series) -> bool:
    """Return whether `column` has few enough distinct integers to be classes. Eight prices in eight rows are not."""
    values = column.dropna().unique()
    max_class_count = max(_MIN_CLASS_LIMIT, min(_MAX_CLASS_LIMIT, _MAX_CLASSES_PER_ROW * column.count()))
    return len(values) <= max_class_count and not (values % 1).any()


def _convert_numbers_to_categories(column: pd.Series, as_text: bool) -> pd.Categorical[Any]:
    """Make each number a category. Without `as_text` they stay numbers, to compare equal to a DataFrame's column."""
    codes, values = pd.factorize(column + 0.0)  # The addition turns -0.0 into 0.0.
    if as_text:
        return pd.Categorical.from_codes(codes, pd.Index(list(map(numbers.format_label, values)), dtype="str"))
    return pd.Categorical.from_codes(codes, values if (values % 1).any() else values.astype(np.int64))


def _sort_bin_categories(frame: pd.DataFrame, bins_by_name: Mapping[str, Bins]) -> pd.DataFrame:
    """Return a copy of `frame` in which the categories of each binned column are in ascending order."""
    frame = frame.copy(deep=False)
    for name, bins in bins_by_name.items():
        categories = frame[name].cat.categories
        frame[name] = frame[name].cat.reorder_categories([label for label in bins.labels if label in categories])
    return frame
