"""The functions that read a file or a DataFrame, and the pipeline of stages that they run."""

import inspect
import io
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from dtree_core.data.cells import Matcher
from dtree_core.data.dataset import Dataset, normalize_column_dtype, resolve_column_names, validate_frame
from dtree_core.data.notes import Note, emit_warnings
from dtree_core.data.schema import ParseOptions, Schema, match_column_names
from dtree_core.errors import DataError, check_choice, check_options, check_type

from . import diagnostics
from .arff import is_arff, parse_arff
from .decoding import EncodingDetection, Source, decode_text, read_bytes
from .options import FILE_OPTION_TYPES, KINDS, Kind, ReadOptions, normalize_list_option
from .parsing import RawTable, Record, detect_dialect, iter_padded_records, parse_delimited
from .roles import Exclusion, ExclusionReason, find_exclusions, rank_targets
from .table import FRAME_FORMAT, Table, Task
from .table_detection import ORANGE_MISSING_MARK, RawColumn, TableLayout, locate_orange_table, locate_table
from .type_inference import (
    ColumnValues,
    DistinctValues,
    build_categories,
    convert_column,
    detect_decimal_mark,
    infer_column,
    infer_table,
)
from .workbook import is_workbook, parse_sheet

_DATASET_OPTIONS = ("target", "features", "task", "bins")


@dataclass(frozen=True, eq=False)
class _ParsedFile:
    """A file after its table has been located. A field that does not apply to the format keeps its default."""

    format: str  # "text", "excel" or "arff"
    layout: TableLayout
    encoding: str | None = None
    encoding_detection: EncodingDetection | None = None
    separator: str | None = None
    sheet: str | None = None
    sheet_names: tuple[str, ...] = ()
    has_unquoted_na: bool = False  # The file quotes text but never `NA`, as R does.
    missing_marks: tuple[str, ...] = ()  # Those that the format defines.
    unstripped_records: Iterable[Record] = ()  # At least those with padded fields. It can be iterated once.


def read_table(source: Source, **options: Any) -> Table:
    """Read every column of a file. An option left at None is decided, and a doubtful decision is a `DataWarning`.

    Parameters
    ----------
    source : path, bytes or open file
    encoding, separator, header, sheet, first_line, keep
        Where the table is in the file, and how it is written.
    missing, not_missing, decimal, day_first, merge_spellings, kinds
        What the cells mean. docs/data-files.md describes each option.

    Returns
    -------
    Table
        `frame` has the columns, and `notes` the decisions.

    Examples
    --------
    >>> dt.read_table(b"x;y\\n1,5;a\\n2,5;b").frame["x"].tolist()
    [1.5, 2.5]
    """
    table = _read_table(source, ReadOptions(**options))
    emit_warnings(table.notes)
    return table


# `help` and `inspect.signature` show the fields of ReadOptions in place of `**options`.
read_table.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [inspect.signature(read_table).parameters["source"], *inspect.signature(ReadOptions).parameters.values()],
    return_annotation=Table,
)


def load(
    source: Source | pd.DataFrame,
    *,
    target: str | Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    task: Task | None = None,
    bins: Mapping[str, int] | None = None,
    **reading: Any,
) -> Dataset:
    """Read a table and choose its target and features. A doubtful decision about a column in use is a `DataWarning`.

    Parameters
    ----------
    source : path, bytes, open file or DataFrame
        A file may be separated text, an Excel workbook, ARFF or Orange's .tab.
    target : str or list of str, optional
        By default it is guessed from the names and the values.
    features : list of str, optional
        By default, all other columns but ids, names and empty ones.
    task : {"classes", "numbers"}, optional
        Whether a numeric target is for classification or for regression.
    bins : dict, optional
        For a numeric column, the number of ranges to turn it into.
    **reading
        The options of `read_table`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> loan = dt.load("datasets/loan-en.csv")
    >>> len(loan), loan.targets
    (15, ('approved',))
    """
    if isinstance(source, pd.DataFrame):
        check_options("load(DataFrame)", reading, _DATASET_OPTIONS)
        frame = pd.DataFrame({name: normalize_column_dtype(column) for name, column in validate_frame(source).items()})
        table = _build_table(frame, FRAME_FORMAT, find_exclusions(frame))
    else:
        if not hasattr(source, "read"):
            check_type("source", source, str, os.PathLike, bytes, bytearray, io.IOBase, pd.DataFrame)
        check_options("load", reading, [*_DATASET_OPTIONS, "kinds", *FILE_OPTION_TYPES])
        table = _read_table(source, ReadOptions(**reading))
    data = table.dataset(target=target, features=features, task=task, bins=bins)
    emit_warnings(note for note in data.notes if note in table.notes)
    return data


def coerce_to_dataset(data: Dataset | pd.DataFrame, target: str | Sequence[str] | None) -> Dataset:
    """Load a DataFrame with `target`, or return a Dataset unchanged after checking that it predicts `target`.

    A `target` of None accepts any Dataset. Raise DataError for another target or another type.
    """
    check_type("data", data, Dataset, pd.DataFrame)
    if isinstance(data, pd.DataFrame):
        return load(data, target=target)
    if target is not None and resolve_column_names(data.frame, target) != data.targets:
        raise DataError("other_target", column=", ".join(data.targets))
    return data


def _read_table(source: Source, options: ReadOptions) -> Table:
    """Run every stage on `source`, without issuing warnings."""
    file = _parse_file(read_bytes(source), options)
    layout = file.layout
    kinds = {name: check_choice("kind", kind, KINDS) for name, kind in (options.kinds or {}).items()}
    inference = infer_table(layout.columns, kinds, _build_parse_options(file, options), file.has_unquoted_na)
    frame = pd.DataFrame({column.name: convert_column(column) for column in inference.columns}, copy=False)
    resolve_column_names(
        frame, [*kinds, *inference.parse_options.merge_spellings]
    )  # Raises DataError for an unknown name.

    declared_target = next((column.name for column in layout.columns if column.declaration.role == "target"), None)
    exclusions = _find_file_exclusions(frame, layout, kinds, declared_target)
    return replace(
        _build_table(frame, file.format, exclusions, declared_target),
        notes=(
            *_describe_file(file, options, report_missing_header=options.header is None),
            *diagnostics.describe_inference(inference, is_decimal_detected=options.decimal is None),
        ),
        rejected_kind_notes=tuple(
            note for column in inference.columns for note in diagnostics.describe_rejected_kinds(column)
        ),
        sheets=file.sheet_names,
        sheet=file.sheet,
        encoding=file.encoding,
        separator=file.separator,
        header=layout.has_header,
        parse_options=inference.parse_options,
        kinds=kinds,
    )


def _parse_file(content: bytes, options: ReadOptions, expected_names: Collection[str] = ()) -> _ParsedFile:
    """Decode and parse `content`, which decides the format, and locate its table by `expected_names` if given."""
    if is_workbook(content):
        records, sheet, sheet_names = parse_sheet(content, options.sheet, options.decimal or ".")
        _, first_fields = records[0]
        layout = locate_table(RawTable.from_records(records, len(first_fields)), options, expected_names)
        return _ParsedFile("excel", layout, sheet=sheet, sheet_names=sheet_names, unstripped_records=records)
    text, encoding, detection = decode_text(content, options.encoding)
    if is_arff(text):
        return _ParsedFile("arff", parse_arff(text), encoding, detection)
    dialect = detect_dialect(text, options.separator)
    raw_table = parse_delimited(text, dialect)
    can_be_orange = options.header is not False and not options.first_line
    orange_layout = locate_orange_table(raw_table) if can_be_orange else None
    return _ParsedFile(
        "text",
        orange_layout or locate_table(raw_table, options, expected_names),
        encoding,
        detection,
        dialect.separator,
        has_unquoted_na=text.startswith('"') and '"NA"' not in text,
        missing_marks=(ORANGE_MISSING_MARK,) if orange_layout else (),
        unstripped_records=iter_padded_records(text, dialect),
    )


def _build_parse_options(file: _ParsedFile, options: ReadOptions, training_decimal: str | None = None) -> ParseOptions:
    """Combine `options` with the format's missing-value marks and the detected decimal mark."""
    columns = file.layout.columns
    if options.decimal:
        decimal, uncertain_marks = options.decimal, ""
    else:
        decimal, uncertain_marks = detect_decimal_mark(columns, file.separator, training_decimal)
    merge_spellings = {} if options.merge_spellings is None else options.merge_spellings
    if not isinstance(merge_spellings, Mapping):
        merge_spellings = dict.fromkeys((column.name for column in columns), merge_spellings)
    not_missing = normalize_list_option(options.not_missing)
    format_marks = [mark for mark in file.missing_marks if mark not in not_missing]
    missing = (*normalize_list_option(options.missing), *format_marks)
    return ParseOptions(missing, not_missing, decimal, options.day_first, uncertain_marks, merge_spellings)


def _find_file_exclusions(
    frame: pd.DataFrame, layout: TableLayout, kinds: Mapping[str, Kind], declared_target: str | None
) -> dict[str, Exclusion]:
    """Return the exclusions that the values suggest, overridden by the file's roles and by `kinds`.

    A declared role excludes any column but `declared_target`. The kind "number" includes a non-empty column again.
    """
    unnamed_columns = {column.name for column in layout.columns if layout.has_header and not column.header_text}
    detected = find_exclusions(frame, unnamed_columns)
    exclusions = {}
    for column in layout.columns:
        exclusion = detected.get(column.name)
        if column.declaration.role and column.name != declared_target:
            exclusions[column.name] = Exclusion(ExclusionReason.DECLARED)
        elif exclusion and (kinds.get(column.name) != "number" or exclusion.reason is ExclusionReason.EMPTY):
            exclusions[column.name] = exclusion
    return exclusions


def _build_table(
    frame: pd.DataFrame, file_format: str, exclusions: Mapping[str, Exclusion], declared_target: str | None = None
) -> Table:
    """Rank the targets of `frame`, and return a Table with no notes on a file."""
    ranking = rank_targets(frame, exclusions, declared_target)
    return Table(
        frame=frame,
        notes=(),
        excluded={name: diagnostics.describe_exclusion(name, exclusion) for name, exclusion in exclusions.items()},
        exclusion_reasons={name: exclusion.reason for name, exclusion in exclusions.items()},
        likely_targets=ranking.names,
        target_note=diagnostics.describe_target(ranking),
        format=file_format,
    )


def _describe_file(file: _ParsedFile, options: ReadOptions, report_missing_header: bool) -> list[Note]:
    """Return the notes on the encoding or the sheet, and on the layout."""
    notes = diagnostics.describe_encoding(file.encoding_detection)
    if len(file.sheet_names) > 1 and options.sheet is None:
        notes.append(Note("sheet", {"sheet": file.sheet, "count": len(file.sheet_names)}))
    return notes + diagnostics.describe_layout(file.layout, report_missing_header)


def read_cases(
    source: Source, data: Schema, *, with_target: bool = False, features: Sequence[str] | None = None, **reading: Any
) -> pd.DataFrame:
    """Read a file of new cases with the names, kinds, spellings and bins of the training table.

    Parameters
    ----------
    source : path, bytes or open file
    data : Dataset
        The training table.
    with_target : bool
        Whether the file must have the targets.
    features : list of str, optional
        The features that the file must have; by default all. A mistyped number in these is refused.
    **reading
        The options of `read_table`, apart from `kinds`.

    Returns
    -------
    DataFrame
        Every row and column. Its `attrs["notes"]` has the decisions.

    Examples
    --------
    >>> loan = dt.load("datasets/loan-en.csv")
    >>> dt.read_cases(b"age,note\\nOLD,x", loan, features=["age"])["age"].tolist()
    ['old']
    """
    check_type("data", data, Dataset, Schema)
    check_options("read_cases", reading, FILE_OPTION_TYPES)
    options, required_names = ReadOptions(**reading), _list_required_names(data, with_target, features)
    file, columns, is_positional = _parse_cases_file(read_bytes(source), options, data, required_names)
    parse_options = _build_parse_options(file, options, data.parse_options.decimal)
    parse_options = replace(
        parse_options,
        missing=parse_options.missing + data.parse_options.missing,
        not_missing=parse_options.not_missing + data.parse_options.not_missing,
        units=data.parse_options.units,
        day_first=data.parse_options.day_first if parse_options.day_first is None else parse_options.day_first,
    )
    values, notes = {}, _describe_file(file, options, report_missing_header=False)
    if is_positional:
        notes.append(Note("by_position"))
    for column in columns:
        name = column.name
        if name in required_names:
            values[name], column_notes = _convert_like_training_column(column, data, parse_options)
            notes += column_notes
        elif name in data.targets and not (data.is_regression or name in data.bins):
            values[name], _ = _convert_like_training_column(column, data, parse_options)
        else:
            values[name] = convert_column(infer_column(column, None, parse_options))
    frame = pd.DataFrame(values, copy=False)
    frame.attrs["notes"] = tuple(notes)
    emit_warnings(notes)
    return frame


def read_cells(
    source: Source,
    data: Schema | None = None,
    *,
    with_target: bool = False,
    features: Sequence[str] | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Read the rows that `read_table` or `read_cases` gives, as the file's own text under its own header.

    Parameters
    ----------
    source : path, bytes or open file
    data : Dataset, optional
        With it, the rows are those of `read_cases`.
    with_target, features, **reading
        As for `read_cases`.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> dt.read_cells(b"x,y\\n1.50,a\\n2.00,b")["x"].tolist()
    ['1.50', '2.00']
    """
    reading.pop("kinds", None)
    check_options("read_cells", reading, FILE_OPTION_TYPES)
    options = ReadOptions(**reading)
    if data is None:
        file = _parse_file(read_bytes(source), options)
        columns = file.layout.columns
    else:
        required_names = _list_required_names(data, with_target, features)
        file, columns, _ = _parse_cases_file(read_bytes(source), options, data, required_names)
    names = [column.header_text if file.layout.has_header else column.name for column in columns]
    return _build_unstripped_frame(columns, names, file.unstripped_records)


def _build_unstripped_frame(
    columns: Sequence[RawColumn], names: Sequence[str], unstripped_records: Iterable[Record]
) -> pd.DataFrame:
    """Return `columns` under `names` as strings, with the whitespace that `unstripped_records` have around them."""
    names, cell_arrays = list(names), [column.cells.to_numpy() for column in columns]
    line_numbers = columns[0].line_numbers.tolist()
    row_by_line = {line_number: row_index for row_index, line_number in enumerate(line_numbers)}
    for line_number, fields in unstripped_records:
        row_index = row_by_line.get(line_number)
        for index, (column, cells) in enumerate(zip(columns, cell_arrays, strict=True)):
            field = fields[column.index] if column.index < len(fields) else ""
            if row_index is not None and field.strip() == cells[row_index]:
                cells[row_index] = field
            elif line_number < line_numbers[0] and field.strip() == names[index]:
                names[index] = field
    return pd.DataFrame(dict(enumerate(cell_arrays)), dtype="str").set_axis(names, axis=1)


def _list_required_names(data: Schema, with_target: bool, features: Sequence[str] | None) -> tuple[str, ...]:
    """Return the columns of the training table `data` that a file of cases must have."""
    feature_names = data.features if features is None else resolve_column_names(data.frame, features)
    return (*feature_names, *data.targets) if with_target else feature_names


def _parse_cases_file(
    content: bytes, options: ReadOptions, data: Schema, required_names: Sequence[str]
) -> tuple[_ParsedFile, list[RawColumn], bool]:
    """Return the file, its columns under the names of `data`, and whether they were matched by position.

    Names are matched first, and positions if a required name is absent and `options.header` is not true. Raise
    DataError if one of `required_names` is still unmatched.
    """
    training_names = list(data.frame.columns)
    file = _parse_file(content, options, training_names)
    # A header is recognized by two expected names, and a file of the one required column has only one.
    if len(required_names) == 1 and not match_column_names(
        [column.name for column in file.layout.columns], required_names
    ):
        file = _parse_file(content, options, required_names)
    index_by_name = match_column_names([column.name for column in file.layout.columns], training_names)
    absent_names = [name for name in required_names if name not in index_by_name]
    is_positional = bool(absent_names) and not options.header
    if is_positional:
        if file.layout.has_header:
            file = _parse_file(content, replace(options, header=False))
        index_by_name = _match_by_position(file.layout.columns, data, required_names, options.header is False)
    if any(name not in index_by_name for name in required_names):
        raise DataError("unknown_column", column=absent_names[0])
    name_by_index = {index: name for name, index in index_by_name.items()}
    columns = [
        replace(column, name=name_by_index.get(index, column.name)) for index, column in enumerate(file.layout.columns)
    ]
    return file, columns, is_positional


def _match_by_position(
    columns: Sequence[RawColumn], data: Schema, required_names: Sequence[str], is_known_headerless: bool
) -> dict[str, int]:
    """Map the names of `data` to indices into `columns`, or return an empty dict if the file does not fit.

    It fits if it is as wide as `data`, with or without the targets, and its first row is data: either
    `is_known_headerless`, or most of that row's required cells are valid values.
    """
    training_names = list(data.frame.columns)
    for names in (training_names, [name for name in training_names if name not in data.targets]):
        if len(names) == len(columns):
            validities = [
                _is_valid_value(Matcher(**data.build_matcher_arguments(name)), *column.cells.to_list(slice(1)))
                for name, column in zip(names, columns, strict=True)
                if name in required_names
            ]
            if is_known_headerless or 2 * sum(validities) > len(validities):
                return {name: index for index, name in enumerate(names)}
    return {}


def _is_valid_value(matcher: Matcher, cell: str) -> bool:
    """Return whether `cell` is missing, or a number, date or known category of the column of `matcher`."""
    with suppress(ValueError):
        value = matcher.match(cell)
        return not isinstance(value, str) or value in matcher.known_categories
    return False


def _convert_like_training_column(
    column: RawColumn, data: Schema, parse_options: ParseOptions
) -> tuple[ColumnValues, list[Note]]:
    """Convert `column` to the kind, spellings and bins that it has in `data`. Raise DataError at a new typo.

    Numbers and dates are inferred as a column, which may prove another decimal mark or date order than `parse_options`.
    """
    name, matcher_options = column.name, data.build_matcher_arguments(column.name)
    parse_options = replace(
        parse_options, missing=parse_options.missing + data.parse_options.invalid_values.get(name, ())
    )
    kind: Kind = "date" if matcher_options.get("is_date") else "number"
    if data.is_numeric(name):
        numbers, notes = _convert_without_typos(column, kind, parse_options)
        if name in data.parse_options.percentage_maxima:  # Encoding reports nothing for other numeric columns.
            notes = notes + data.encode_column(pd.Series(numbers), name)[1]
        return numbers, notes
    distinct, bins = DistinctValues.from_cells(column.cells, parse_options), data.bins.get(name)
    if bins and not set(distinct.texts) <= set(bins.labels):
        numbers, notes = _convert_without_typos(column, kind, parse_options)
        return pd.Categorical(bins.label_values(pd.Series(numbers)), categories=bins.labels), notes
    matches = map(Matcher(**matcher_options).match, distinct.texts)
    distinct = distinct.replace_texts([None if value is None else str(value) for value in matches])
    values = convert_column(build_categories(name, distinct))
    _, notes = data.encode_column(pd.Series(values), name)
    return values, notes


def _convert_without_typos(
    column: RawColumn, kind: Kind, parse_options: ParseOptions
) -> tuple[ColumnValues, list[Note]]:
    """Convert `column` to numbers or dates, and return its notes too. Raise DataError if a cell fails to parse."""
    inference = infer_column(column, kind, parse_options)
    if inference.typos:
        raise DataError(f"{kind}_typo", **diagnostics.build_typo_facts(column.name, inference.typos))
    return convert_column(inference), diagnostics.describe_column(inference)
