"""Infer whether each column holds numbers, dates or categories, and convert it.

Arrow casts a column of bare numbers. In any other column, each distinct value is parsed once, in Python.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import MAXYEAR, MINYEAR
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.compute as pc  # type: ignore[import-untyped]
from numpy.typing import NDArray

from dtree_core.arrays import Bools, Floats, Ints
from dtree_core.checkpoints import run_checkpoint
from dtree_core.data.cells import (
    AMBIGUOUS_MISSING_MARKERS,
    CLOCK_UNIT,
    DEFAULT_MISSING_MARKERS,
    NUMERIC_MISSING_MARKERS,
    UNIT_SYMBOLS,
    detect_day_first,
    normalize_date,
    normalize_spelling,
    normalize_value,
    normalize_whitespace,
    parse_numeric_cell,
)
from dtree_core.data.schema import ParseOptions
from dtree_core.errors import DataError

from .options import Kind
from .parsing import EncodedCells
from .table_detection import RawColumn

type ColumnValues = NDArray[Any] | pd.Categorical

_CELL_PARSERS: dict[Kind, Callable[[str], object]] = {"number": parse_numeric_cell, "date": normalize_date}
_KIND_SAMPLE_SIZE, _DECIMAL_MARK_SAMPLE_SIZE = 30, 50
_TABLE_SAMPLE_CELL_COUNT, _MIN_TABLE_SAMPLE_ROW_COUNT = 400, 3
_MAX_TYPO_FRACTION, _MIN_PARSED_CELL_COUNT = 0.2, 3
_MAX_LOW_CARDINALITY = 10
"""A column with at most this many distinct numbers may be categories, such as `2`, `4` and `more`."""
_KNOWN_UNITS = frozenset(
    {"", CLOCK_UNIT, *UNIT_SYMBOLS, "°", "°C", "°F", "mg", "g", "kg", "lb", "mm", "cm", "m", "km", "ml", "km/h"}
    | {"h", "min", "元", "万", "万元", "岁", "度", "分", "米", "厘米", "克", "斤", "公斤", "千克", "小时"}
)
"""Any other suffix is a unit only above `_MAX_LOW_CARDINALITY` distinct values: `1班` and `4G` are names."""
_ALLELE_PAIRS = re.compile(r"(?:([a-z])\1)+")
_MAX_SYMBOL_LENGTH = 2


@dataclass(frozen=True, eq=False)
class DistinctValues:
    """The distinct non-missing texts of a column, in order of first appearance."""

    texts: list[str]
    codes: Ints  # (rows,): indices into `texts`, or -1 for a missing value

    @classmethod
    def from_cells(cls, cells: EncodedCells, parse_options: ParseOptions) -> Self:
        """Normalize the whitespace of `cells`, and treat the missing-value marks of `parse_options` as missing."""
        marks = {
            mark.lower()
            for mark in (*DEFAULT_MISSING_MARKERS, *parse_options.missing)
            if mark not in parse_options.not_missing
        }
        encoded = cells.dictionary.dictionary_encode()
        raw_texts = encoded.dictionary.to_pylist()
        texts = [None if text.lower() in marks else text for text in map(normalize_whitespace, raw_texts)]
        return cls(raw_texts, encoded.indices.to_numpy().take(cells.codes)).replace_texts(texts)

    def replace_texts(self, replacements: Sequence[str | None]) -> Self:
        """Replace `texts[i]` with `replacements[i]`. Equal replacements are merged, and None means missing."""
        new_codes, texts = pd.factorize(np.array(replacements, dtype=object))
        return type(self)(texts.tolist(), np.append(new_codes, -1).astype(np.int32).take(self.codes))

    @cached_property
    def row_counts(self) -> Ints:
        """(texts,): the number of rows that have each text."""
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]


class CellGroup(NamedTuple):
    """Some cells of a column: their distinct texts, the line number of the first, and their count."""

    texts: tuple[str, ...]
    line_number: int
    cell_count: int


class AmbiguousNumber(NamedTuple):
    """A text such as `1,234`, with the value that was used, and its value with the other decimal mark."""

    text: str
    value: float
    alternative_mark: str
    alternative_value: float


class DateOrder(NamedTuple):
    """The order of day and month. `ambiguous_text` is None if a date proves it, and otherwise an example date."""

    is_day_first: bool
    ambiguous_text: str | None = None


class SpellingMerge(NamedTuple):
    """One example of the spellings that were merged, and the count of all changed cells."""

    original: str
    replacement: str
    cell_count: int
    may_change_meaning: bool


@dataclass(frozen=True, eq=False)
class ColumnInference:
    """The inferred kind of a column, its parsed values, and the evidence from which its notes are derived."""

    name: str
    kind: Kind
    values: NDArray[Any]  # float64 or NaN, datetime64 or NaT, or the distinct strings of the categories
    codes: Ints  # (rows,): indices into `values`, or -1 if missing. Every value is used, first in the order given.

    # Numbers and dates
    unit: str = ""
    ambiguous_number: AmbiguousNumber | None = None
    date_order: DateOrder | None = None
    missing_marks: CellGroup | None = None  # Texts such as `NA`, which became missing.
    typos: CellGroup | None = None  # All other texts that failed to parse, which also became missing.

    # Categories
    numeric_code: str | None = None  # A text such as `007`, because of which the numbers are categories.
    rejected_kinds: tuple[tuple[Kind, CellGroup], ...] = ()  # Each fits most values, but not these cells.
    possible_missing_marks: tuple[str, ...] = ()  # Categories such as `NA`.
    is_case_sensitive: bool = False
    spelling_merge: SpellingMerge | None = None


class AmbiguousMark(NamedTuple):
    """A text such as `NA` in categorical columns, and whether it was read as missing."""

    text: str
    column_names: list[str]
    is_missing: bool


class TableInference(NamedTuple):
    """`parse_options` has what the columns showed: further missing-value marks, the date order, units and typos."""

    columns: list[ColumnInference]
    ambiguous_marks: list[AmbiguousMark]
    parse_options: ParseOptions


def convert_column(inference: ColumnInference) -> ColumnValues:
    """Expand `inference` to one value for each row: a float64 or datetime64 array, or a Categorical of strings."""
    if inference.kind == "category":
        dtype = pd.CategoricalDtype(pd.Index(inference.values, dtype="str"))
        return pd.Categorical.from_codes(inference.codes, dtype=dtype)
    if len(inference.values) == len(inference.codes):  # Each row has its own value, and they are in row order.
        return inference.values.copy()
    return _expand_values(inference.values, inference.codes)


def _expand_values(values: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """Return `values[codes]`, with NaN or NaT where the code is -1."""
    row_values: NDArray[Any] = np.append(values, np.array([None], dtype=values.dtype)).take(codes)
    return row_values


def detect_decimal_mark(
    columns: Sequence[RawColumn], separator: str | None, training_decimal: str | None
) -> tuple[str, str]:
    """Return the decimal mark for texts such as `1,234` that allow both, and the marks whose meaning is uncertain.

    `separator` is None for a workbook or ARFF, whose numbers have a point. `training_decimal` is the mark of the
    training table, for a file of cases.
    """
    if separator is None:
        return ".", ","
    sample_row_count = max(_MIN_TABLE_SAMPLE_ROW_COUNT, _TABLE_SAMPLE_CELL_COUNT // len(columns))
    sample_rows = slice(None, None, max(1, len(columns[0].cells) // sample_row_count))
    sample = [cell for column in columns for cell in column.cells.to_list(sample_rows) if "," in cell or "." in cell]
    numbers = [(cell, parsed) for cell in sample if (parsed := parse_numeric_cell(normalize_whitespace(cell)))]
    mark_counts = Counter(parsed.decimal for _, parsed in numbers)
    if mark_counts[","] > mark_counts["."]:
        return ",", ".," if mark_counts["."] else "."
    if mark_counts["."]:
        return ".", ".," if mark_counts[","] else ""
    if training_decimal == "," and separator != ",":
        return ",", "."
    if separator == ";":  # Excel separates with semicolons where the comma is the decimal mark.
        return "," if any("," in cell for cell, _ in numbers) else ".", ".,"
    return ".", ","


def infer_table(
    columns: Sequence[RawColumn], kinds: Mapping[str, Kind], parse_options: ParseOptions, has_unquoted_na: bool
) -> TableInference:
    """Infer every column, and then again those whose date order or missing-value marks another column resolves.

    `kinds` has the kinds that the caller chose. `has_unquoted_na` means that the file quotes text but never `NA`.
    """
    inferences = [infer_column(column, kinds.get(column.name), parse_options) for column in columns]
    day_first = parse_options.day_first
    if day_first is None:
        proven_orders = (order for order in _list_date_orders(inferences) if order.ambiguous_text is None)
        day_first = next((order.is_day_first for order in proven_orders), None)
    ambiguous_marks = _resolve_missing_marks(inferences, has_unquoted_na)
    missing_marks = [mark.text for mark in ambiguous_marks if mark.is_missing]
    parse_options = replace(parse_options, missing=(*parse_options.missing, *missing_marks), day_first=day_first)

    for index, (column, inference) in enumerate(zip(columns, inferences, strict=True)):
        has_guessed_order = inference.date_order is not None and inference.date_order.ambiguous_text is not None
        has_missing_mark = any(mark in missing_marks for mark in inference.possible_missing_marks)
        if has_missing_mark or (has_guessed_order and day_first is not None):
            inferences[index] = infer_column(column, kinds.get(column.name), parse_options)

    if day_first is None:
        day_first = next((order.is_day_first for order in _list_date_orders(inferences)), None)
    units = {inference.name: inference.unit for inference in inferences if inference.unit}
    typos = {inference.name: inference.typos.texts for inference in inferences if inference.typos}
    percentage_maxima = {
        inference.name: float(np.nan_to_num(np.abs(inference.values)).max())
        for inference in inferences
        if inference.unit == "%"
    }
    parse_options = replace(
        parse_options, day_first=day_first, units=units, invalid_values=typos, percentage_maxima=percentage_maxima
    )
    return TableInference(inferences, ambiguous_marks, parse_options)


def _list_date_orders(inferences: Sequence[ColumnInference]) -> list[DateOrder]:
    return [inference.date_order for inference in inferences if inference.date_order]


def _resolve_missing_marks(inferences: Sequence[ColumnInference], has_unquoted_na: bool) -> list[AmbiguousMark]:
    """Decide each category such as `NA`: it is missing if a column of numbers or dates uses it, or if R wrote it."""
    confirmed_marks = {inference.missing_marks.texts[0] for inference in inferences if inference.missing_marks}
    if has_unquoted_na:
        confirmed_marks.add("NA")
    names_by_mark: dict[str, list[str]] = {}
    for inference in inferences:
        for mark in inference.possible_missing_marks:
            names_by_mark.setdefault(mark, []).append(inference.name)
    return [AmbiguousMark(mark, names, mark in confirmed_marks) for mark, names in names_by_mark.items()]


def infer_column(column: RawColumn, kind: Kind | None, parse_options: ParseOptions) -> ColumnInference:
    """Parse `column` as `kind`. If `kind` is None, the file's declaration decides, or else the cells do.

    Raise DataError if the kind must be numbers or dates and the column has only other text.
    """
    run_checkpoint()
    kind = kind or column.declaration.kind
    if kind == column.declaration.kind == "category" and not parse_options.merge_spellings.get(column.name):
        return build_categories(column.name, DistinctValues.from_cells(column.cells, parse_options))
    inference = _infer_bare_numbers(column, parse_options) if kind in (None, "number") else None
    inference = inference or _infer_from_texts(column, kind, parse_options)
    if inference.kind != "number":
        return inference
    if kind is None and (numeric_code := _find_numeric_code(column.cells, inference)):
        categories = _infer_categories(
            column.name, DistinctValues.from_cells(column.cells, parse_options), parse_options
        )
        return replace(categories, numeric_code=numeric_code)
    # A mark such as `-999` also matches `-999.0`.
    sentinels = [
        parsed.get_value(parse_options.decimal)
        for parsed in map(parse_numeric_cell, parse_options.missing)
        if parsed and not parsed.unit
    ]
    if sentinels:
        return replace(inference, values=np.where(np.isin(inference.values, sentinels), np.nan, inference.values))
    return inference


def _infer_from_texts(column: RawColumn, kind: Kind | None, parse_options: ParseOptions) -> ColumnInference:
    """Parse each distinct text in Python. If `kind` is None, try numbers, then dates, and then take categories."""
    distinct = DistinctValues.from_cells(column.cells, parse_options)
    if kind in ("number", "date") or not distinct.texts:
        attempt = _ParseAttempt(column, "date" if kind == "date" else "number", distinct, parse_options)
        return attempt.to_inference()
    sample = [] if kind else distinct.texts[:: max(1, len(distinct.texts) // _KIND_SAMPLE_SIZE)]
    rejected_kinds = []
    for candidate_kind, parse_cell in _CELL_PARSERS.items():
        if any(map(parse_cell, sample)):
            attempt = _ParseAttempt(column, candidate_kind, distinct, parse_options)
            if attempt.is_acceptable():
                return attempt.to_inference()
            has_parsed_majority = attempt.is_parsed.sum() > max(_MAX_LOW_CARDINALITY, int(attempt.is_typo.sum()))
            if has_parsed_majority and (typos := attempt.group_cells(attempt.is_typo)):
                rejected_kinds.append((candidate_kind, typos))
    return replace(_infer_categories(column.name, distinct, parse_options), rejected_kinds=tuple(rejected_kinds))


class _ParseAttempt:
    """A column parsed as numbers or as dates. The masks have one item for each distinct text, and partition them."""

    def __init__(self, column: RawColumn, kind: Kind, distinct: DistinctValues, parse_options: ParseOptions) -> None:
        self.distinct, self.line_numbers = distinct, column.line_numbers
        self.inference = (_parse_numbers if kind == "number" else _parse_dates)(column.name, distinct, parse_options)
        is_unparsed = np.isnan(self.inference.values)
        self.is_parsed = ~is_unparsed
        self.is_missing_mark = np.zeros_like(is_unparsed)
        self.is_missing_mark[is_unparsed] = [
            normalize_value(text) in NUMERIC_MISSING_MARKERS for text in compress(distinct.texts, is_unparsed)
        ]
        self.is_typo = is_unparsed & ~self.is_missing_mark

    def is_acceptable(self) -> bool:
        """Return whether the texts that failed to parse are few enough to be typos."""
        parsed_count = int(self.distinct.row_counts[self.is_parsed].sum())
        typo_count = int(self.distinct.row_counts[self.is_typo].sum())
        if not typo_count:
            return parsed_count > 0
        max_typo_count = max(1, _MAX_TYPO_FRACTION * (parsed_count + typo_count))
        # A text that recurs among a few numbers, as in `2, 4, more`, is a category.
        has_recurring_category = typo_count > self.is_typo.sum() and self.is_parsed.sum() <= _MAX_LOW_CARDINALITY
        return parsed_count >= _MIN_PARSED_CELL_COUNT and typo_count <= max_typo_count and not has_recurring_category

    def group_cells(self, text_mask: Bools) -> CellGroup | None:
        """Return the cells whose distinct text is selected by `text_mask`, or None if there are none."""
        if not text_mask.any():
            return None
        first_row_index = np.argmax(self.distinct.codes == text_mask.argmax())
        return CellGroup(
            texts=tuple(compress(self.distinct.texts, text_mask)),
            line_number=int(self.line_numbers[first_row_index]),
            cell_count=int(self.distinct.row_counts[text_mask].sum()),
        )

    def to_inference(self) -> ColumnInference:
        """Accept the attempt, with its typos as missing values. Raise DataError if there are typos and no value."""
        typos = self.group_cells(self.is_typo)
        if typos and not self.is_parsed.any():
            code, name = f"{self.inference.kind}_typo", self.inference.name
            raise DataError(code, column=name, line=typos.line_number, value=typos.texts[0], count=typos.cell_count)
        return replace(self.inference, missing_marks=self.group_cells(self.is_missing_mark), typos=typos)


def _infer_bare_numbers(column: RawColumn, parse_options: ParseOptions) -> ColumnInference | None:
    """Parse a column of bare numbers and missing values in compiled code. Return None for any other column.

    A bare number has no unit and no thousands separator.
    """
    cells = column.cells
    if not any(map(parse_numeric_cell, cells.to_list(slice(None, None, len(cells) // _KIND_SAMPLE_SIZE + 1)))):
        return None
    if (values := _cast_bare_numbers(cells, parse_options)) is not None:
        return ColumnInference(column.name, "number", values, cells.codes)

    ends_in_digit = np.asarray(pc.utf8_is_digit(pc.utf8_slice_codeunits(cells.dictionary, -1)))
    is_number_row = ends_in_digit[cells.codes]
    if (numbers := _cast_bare_numbers(cells.select_rows(is_number_row), parse_options)) is None:
        return None
    remainder = replace(
        column, cells=cells.select_rows(~is_number_row), line_numbers=column.line_numbers[~is_number_row]
    )
    attempt = _ParseAttempt(
        remainder, "number", DistinctValues.from_cells(remainder.cells, parse_options), parse_options
    )
    if not attempt.is_missing_mark.all():
        return None
    values = np.full(len(cells.dictionary), np.nan)
    values[ends_in_digit] = numbers  # `select_rows` keeps the order of the dictionary.
    return replace(attempt.to_inference(), values=values, codes=cells.codes)


def _cast_bare_numbers(cells: EncodedCells, parse_options: ParseOptions) -> Floats | None:
    """Cast `cells.dictionary` to floats. Return None unless all are finite bare numbers with a certain decimal mark."""
    if not len(cells):
        return None
    has_comma, has_point = cells.contains(","), cells.contains(".")
    if has_comma and has_point:
        return None
    mark = "," if has_comma else "."
    if (has_comma or has_point) and (mark != parse_options.decimal or mark in parse_options.ambiguous_decimal_marks):
        sample = map(parse_numeric_cell, cells.to_list(slice(_DECIMAL_MARK_SAMPLE_SIZE)))
        if not any(parsed and parsed.decimal == mark for parsed in sample):
            return None
    texts = pc.replace_substring(cells.dictionary, ",", ".") if has_comma else cells.dictionary
    try:
        texts[:_KIND_SAMPLE_SIZE].cast(pa.float64())  # A cast visits every text, and is slow for each invalid one.
        numbers: Floats = texts.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _parse_numbers(name: str, distinct: DistinctValues, parse_options: ParseOptions) -> ColumnInference:
    """Parse each distinct text as a number in the column's most frequent unit. Any other text becomes NaN."""
    numbers = {index: parsed for index, text in enumerate(distinct.texts) if (parsed := parse_numeric_cell(text))}
    unitless_zeros = {index for index, parsed in numbers.items() if not parsed.unit and parsed.get_value(".") == 0}
    allows_any_unit = len(distinct.texts) > _MAX_LOW_CARDINALITY
    unit_row_counts: Counter[str] = Counter()
    for index, parsed in numbers.items():
        if index not in unitless_zeros and (allows_any_unit or parsed.unit in _KNOWN_UNITS):
            unit_row_counts[parsed.unit] += int(distinct.row_counts[index])
    unit = max(unit_row_counts, key=unit_row_counts.__getitem__, default="")
    # A file of cases may write the unit of the training column or leave it out.
    accepted_units = {"", parse_options.units[name]} if name in parse_options.units else {unit}
    numbers = {
        index: parsed for index, parsed in numbers.items() if parsed.unit in accepted_units or index in unitless_zeros
    }

    proven_marks = {parsed.decimal for parsed in numbers.values()} - {None}
    column_mark = proven_marks.pop() if len(proven_marks) == 1 else None
    values = np.full(len(distinct.texts), np.nan)
    values[list(numbers)] = [parsed.get_value(column_mark or parse_options.decimal) for parsed in numbers.values()]

    ambiguous_number = None
    ambiguous_index = next((index for index, parsed in numbers.items() if parsed.is_ambiguous), None)
    if ambiguous_index is not None and not column_mark:
        text, alternative_mark = distinct.texts[ambiguous_index], "," if parse_options.decimal == "." else "."
        if any(mark in text for mark in parse_options.ambiguous_decimal_marks):
            alternative_value = numbers[ambiguous_index].get_value(alternative_mark)
            ambiguous_number = AmbiguousNumber(text, values[ambiguous_index], alternative_mark, alternative_value)
    return ColumnInference(name, "number", values, distinct.codes, unit=unit, ambiguous_number=ambiguous_number)


def _find_numeric_code(cells: EncodedCells, inference: ColumnInference) -> str | None:
    """Return a text that shows a column of numbers to hold codes, or None.

    Codes are integers of equal length, of which one has a leading zero or two round to the same float.
    """
    # Values are in order of first appearance, so the first rows refer only to the first values.
    first_values = _expand_values(inference.values[:_KIND_SAMPLE_SIZE], inference.codes[:_KIND_SAMPLE_SIZE])
    first_texts = compress(cells.to_list(slice(_KIND_SAMPLE_SIZE)), ~np.isnan(first_values))
    if len(set(map(len, first_texts))) > 1 or (first_values % 1 > 0).any():  # The first rows rule out most columns.
        return None
    row_values = _expand_values(inference.values, inference.codes)
    is_number_row = ~np.isnan(row_values)
    numbers, dictionary = row_values[is_number_row], cells.select_rows(is_number_row).dictionary
    if (numbers[:_KIND_SAMPLE_SIZE] % 1).any() or len(pc.utf8_length(dictionary).unique()) > 1:
        return None
    texts: list[str] = dictionary.unique().to_pylist()
    loses_digits = len(pd.unique(numbers)) < len(texts)
    return next((text for text in texts if text.isdigit() and len(text) > 1 and (loses_digits or text[0] == "0")), None)


def _parse_dates(name: str, distinct: DistinctValues, parse_options: ParseOptions) -> ColumnInference:
    """Parse each distinct text as a timestamp in UTC, or NaT. An order that the dates prove overrides `parse_options`.

    If neither gives the order, ambiguous dates are month first with slashes, and otherwise day first.
    """
    date_order = None
    proven_orders = {order for order in map(detect_day_first, distinct.texts) if order is not None}
    if len(proven_orders) == 1:
        date_order = DateOrder(proven_orders.pop())
    elif parse_options.day_first is None:
        ambiguous_texts = (text for text in distinct.texts if normalize_date(text, True) != normalize_date(text))
        if ambiguous_text := next(ambiguous_texts, None):
            date_order = DateOrder("/" not in ambiguous_text, ambiguous_text)
    day_first = date_order.is_day_first if date_order else parse_options.day_first
    texts = pd.Series([normalize_date(text, day_first) for text in distinct.texts], dtype=object)
    timestamps = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    # A time zone can move a date out of range.
    timestamps = timestamps.where(timestamps.dt.year.between(MINYEAR, MAXYEAR))
    values = timestamps.dt.tz_convert(None).to_numpy("datetime64[us]")
    return ColumnInference(name, "date", values, distinct.codes, date_order=date_order)


def build_categories(name: str, distinct: DistinctValues) -> ColumnInference:
    """Return a categorical inference in which each distinct text is a category."""
    return ColumnInference(name, "category", np.array(distinct.texts, dtype=object), distinct.codes)


def _infer_categories(name: str, distinct: DistinctValues, parse_options: ParseOptions) -> ColumnInference:
    """Take the texts as categories, and merge the spellings of each unless `parse_options.merge_spellings` forbids it.

    By default, spellings that differ in case stay distinct where case is significant, as in `Aa` and `aa`.
    """
    should_merge = parse_options.merge_spellings.get(name)  # None leaves the decision to this function.
    cased_keys = list(map(normalize_spelling, distinct.texts))
    folded_keys = list(map(str.lower, cased_keys))
    possible_missing_marks = tuple(
        text
        for text, folded_key in zip(distinct.texts, folded_keys, strict=True)
        if folded_key in AMBIGUOUS_MISSING_MARKERS and text not in parse_options.not_missing
    )
    has_case_variants = len(set(folded_keys)) < len(set(cased_keys))
    is_case_sensitive = should_merge is None and has_case_variants and _is_case_significant(set(folded_keys))
    merge_keys = cased_keys if is_case_sensitive else folded_keys
    spelling_merge = None
    if should_merge is not False and len(set(merge_keys)) < len(merge_keys):
        distinct, spelling_merge = _merge_spellings(distinct, merge_keys, is_requested=should_merge is not None)
    return replace(
        build_categories(name, distinct),
        possible_missing_marks=possible_missing_marks,
        is_case_sensitive=is_case_sensitive,
        spelling_merge=spelling_merge,
    )


def _merge_spellings(
    distinct: DistinctValues, merge_keys: list[str], is_requested: bool
) -> tuple[DistinctValues, SpellingMerge]:
    """Replace the texts that share a merge key with the most frequent of them, or the first in a tie.

    Also return a summary of the changes. With `is_requested`, it never reports a possible change of meaning.
    """
    spelling_by_key: dict[str, str] = {}
    for index in np.argsort(-distinct.row_counts, kind="stable"):
        spelling_by_key.setdefault(merge_keys[index], distinct.texts[index])
    replacements = [spelling_by_key[merge_key] for merge_key in merge_keys]
    changed_indices = [index for index, text in enumerate(distinct.texts) if text != replacements[index]]
    changes = [(distinct.texts[index], replacements[index]) for index in changed_indices]
    risky_changes = [] if is_requested else [change for change in changes if _can_differ_in_meaning(*change)]
    original, replacement = (risky_changes or changes)[0]
    cell_count = int(distinct.row_counts[changed_indices].sum())
    return distinct.replace_texts(replacements), SpellingMerge(original, replacement, cell_count, bool(risky_changes))


def _is_case_significant(folded_keys: set[str]) -> bool:
    """Return whether the values are genotypes (`AA`, `Aa`, `aa`), or short symbols that differ only in case."""
    is_one_symbol = len(folded_keys) == 1 and len(min(folded_keys)) <= _MAX_SYMBOL_LENGTH
    return is_one_symbol or all(map(_ALLELE_PAIRS.fullmatch, folded_keys))


def _can_differ_in_meaning(original: str, replacement: str) -> bool:
    """Return whether letter case may distinguish two spellings: it may for `mW` and `MW`, not for `yes` and `Yes`."""
    has_irregular_case = any(
        text not in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in (original, replacement)
    )
    is_symbol = len(original) <= _MAX_SYMBOL_LENGTH and original.lower() != "no"
    return normalize_spelling(original) != normalize_spelling(replacement) and (has_irregular_case or is_symbol)
