"""The `RawTable` of strings that every format is parsed into, and the parser of delimited text."""

import csv
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.compute as pc  # type: ignore[import-untyped]
import pyarrow.csv as arrow_csv  # type: ignore[import-untyped]
from numpy.typing import NDArray

from dtree_core.arrays import Bools, Ints
from dtree_core.checkpoints import run_checkpoint
from dtree_core.errors import DataError

from .options import MAX_CELL_LENGTH, MAX_COLUMNS, MAX_MARGIN_ROWS, SEPARATORS, check_cell_count, check_shape

type Record = tuple[int, list[str]]
"""The line number on which a row starts, counted from 1, and its fields."""

_SAMPLE_RECORD_COUNT = 100
_BLOCK_LENGTH = 2**19
"""The number of characters that are copied at a time, so that a large text is never copied as a whole."""
_LINE = re.compile(r"^.*", re.MULTILINE)

_ENUMERATION_COMMA = "、"
"""It is common inside Chinese values, so it is the separator only if no other is detected."""
_DETECTED_SEPARATORS = tuple(separator for separator in SEPARATORS if separator not in (_ENUMERATION_COMMA, ""))
_MAX_SAMPLE_LINE_COUNT, _MIN_SAMPLE_LINE_COUNT, _SAMPLE_LENGTH, _MAX_LINE_LENGTH = 60, 8, 3_000, 100_000
_MIN_SEPARATED_LINE_FRACTION = 0.7
_NON_BLANK_LINE = re.compile(r"^[^\S\n]*+\S.*", re.MULTILINE)
_SPACE_RUN = re.compile(r"[ \xa0\u3000\u200b]+")
_PADDED_SEPARATOR = re.compile(r" ?([\t;,，；|]) ?")
_LONG_TOKEN = re.compile(r"""([^\t;,，；|、 "']{24})[^\t;,，；|、 "']++""")
_FIELD_START, _FIELD_END = r"(?<![^\t;,，；| \n])", r"(?![^\t;,，；| \n])"
_LONG_QUOTED_FIELD = re.compile(rf'{_FIELD_START}"(?:[^"]|""){{25,}}+"{_FIELD_END}')
_SINGLE_QUOTED_REST = rf"(?:[^'\n]|'')*+'{_FIELD_END}"
_SINGLE_QUOTED_FIELD = re.compile(rf"{_FIELD_START}'(?![=+@-][^'\t;,，；|\n]*+(?!')){_SINGLE_QUOTED_REST}")
"""It does not match the apostrophe that escapes a spreadsheet formula."""
_LEADING_APOSTROPHE = re.compile(rf"{_FIELD_START}'")
# CleverCSV changes its parser's field size limit, for all threads, during detection.
_DETECTOR_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class EncodedCells:
    """Dictionary-encoded strings: cell `i` is `dictionary[codes[i]]`.

    Every entry of `dictionary` is used, and the entries are in order of first appearance. Two entries may be equal.
    """

    dictionary: pa.Array
    codes: Ints

    @classmethod
    def from_indices(cls, strings: pa.Array, indices: Ints) -> Self:
        """Encode the cells `strings[indices]`, copying each entry of `strings` at most once."""
        if len(indices) and indices[-1] - indices[0] == len(indices) - 1 and (indices[1:] > indices[:-1]).all():
            return cls(strings.slice(indices[0], len(indices)), np.arange(len(indices), dtype=np.int32))
        codes, used_indices = pd.factorize(indices)
        return cls(strings.take(used_indices), codes)

    def __len__(self) -> int:
        return len(self.codes)

    def select_rows(self, rows: slice | Bools) -> Self:
        return self.from_indices(self.dictionary, self.codes[rows])

    def to_list(self, rows: slice) -> list[str]:
        """Return the cells of `rows`, which should be few, as Python strings."""
        return list(self.dictionary.take(self.codes[rows]).to_pylist())

    def to_numpy(self) -> NDArray[Any]:
        """Return a new object array of all cells."""
        cells: NDArray[Any] = self.dictionary.to_numpy(zero_copy_only=False)[self.codes]
        return cells

    def contains(self, character: str) -> bool:
        """Return whether any cell contains the ASCII `character`."""
        return bool((_view_bytes(self.dictionary) == ord(character)).any())

    def is_in(self, values: Sequence[str]) -> Bools:
        """Return, for each cell, whether it equals one of `values`."""
        is_match: Bools = np.asarray(pc.is_in(self.dictionary, pa.array(values, pa.string())))
        return is_match[self.codes]


def _view_bytes(strings: pa.Array) -> NDArray[np.int8]:
    """Return the concatenated UTF-8 bytes of `strings`, without copying. Bytes beyond ASCII are negative."""
    _, offsets, content = strings.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[strings.offset, strings.offset + len(strings)]]
    return np.frombuffer(content, np.int8)[start:end]


@dataclass(frozen=True, eq=False)
class RawTable:
    """The non-blank rows of a file as stripped strings, including any titles, header and footers.

    The cell in row `r` and column `c` is `column_strings[c][string_indices[r, c]]`, so selecting rows copies no text.
    """

    column_strings: list[pa.Array]  # Several columns may share one array.
    string_indices: Ints  # (rows, columns)
    is_filled: Bools  # (rows, columns): whether the cell is not ""
    line_numbers: Ints  # (rows,): ascending, counted from 1
    field_counts: Ints  # (rows,): before the row was padded or truncated to `column_count`

    @classmethod
    def from_records(cls, records: Iterable[Record], column_count: int) -> Self:
        """Strip the fields, drop blank records, and pad or truncate the others to `column_count` cells.

        Raise DataError if a cell is longer than `MAX_CELL_LENGTH`.
        """
        cells, line_numbers, field_counts = list[str](), [], []  # One flat list spares the garbage collector.
        for line_number, fields in records:
            run_checkpoint()
            if any(fields := list(map(str.strip, fields))):
                cells += fields if len(fields) == column_count else (fields + [""] * column_count)[:column_count]
                line_numbers.append(line_number)
                field_counts.append(len(fields))
        if max(map(len, cells), default=0) > MAX_CELL_LENGTH:
            index = next(index for index, cell in enumerate(cells) if len(cell) > MAX_CELL_LENGTH)
            raise DataError("long_line", line=line_numbers[index // column_count], limit=MAX_CELL_LENGTH)
        # A merged cell or a sparse ARFF row repeats a string that the file stores once, so it is stored once here too.
        codes, strings = pd.factorize(np.fromiter(cells, dtype=object, count=len(cells)))
        string_indices = codes.astype(np.int32).reshape(-1, column_count)
        return cls(
            [pa.array(strings, pa.string())] * column_count,
            string_indices,
            (strings != "")[string_indices],
            np.array(line_numbers, dtype=int),
            np.array(field_counts, dtype=int),
        )

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __getitem__(self, rows: slice | Bools) -> Self:
        return type(self)(
            self.column_strings,
            self.string_indices[rows],
            self.is_filled[rows],
            self.line_numbers[rows],
            self.field_counts[rows],
        )

    @property
    def column_count(self) -> int:
        return int(self.string_indices.shape[1])

    def get_cell(self, row_index: int, column_index: int) -> str:
        return str(self.column_strings[column_index][self.string_indices[row_index, column_index]].as_py())

    def get_row(self, row_index: int) -> list[str]:
        is_filled = self.is_filled[row_index].tolist()
        return [self.get_cell(row_index, index) if is_filled[index] else "" for index in range(self.column_count)]

    def get_column(self, column_index: int) -> EncodedCells:
        return EncodedCells.from_indices(self.column_strings[column_index], self.string_indices[:, column_index])

    def to_numpy(self, columns: slice | Ints = slice(None)) -> NDArray[Any]:
        """Return the cells of `columns` as an object array of shape (rows, columns)."""
        column_indices = np.arange(self.column_count)[columns]
        cells = np.full((len(self), len(column_indices)), "", dtype=object)
        for index in np.flatnonzero(self.is_filled[:, columns].any(axis=0)):
            cells[:, index] = self.get_column(column_indices[index]).to_numpy()
        return cells

    def append_lines(self, columns: list[list[pa.Array]], line_numbers: Ints) -> Self:
        """Return this table followed by the non-blank rows of `columns`, stripped. They are on `line_numbers`.

        Each column is a list of chunks, which is emptied once it has been copied, to limit the peak memory.
        """
        shape = (len(self) + len(line_numbers), self.column_count)
        column_strings, is_filled = [], np.empty(shape, dtype=bool, order="F")
        for index, chunks in enumerate(columns):
            run_checkpoint()
            present_cells = self.column_strings[index].take(self.string_indices[:, index])
            strings = pa.concat_arrays([present_cells, *chunks])
            chunks.clear()
            if (_view_bytes(strings) <= ord(" ")).any():  # Only these bytes can be part of a whitespace character.
                strings = pc.utf8_trim_whitespace(strings)
            column_strings.append(strings)
            is_filled[:, index] = pc.binary_length(strings).to_numpy() > 0
        table = type(self)(
            column_strings,
            np.broadcast_to(np.arange(shape[0], dtype=np.int32)[:, np.newaxis], shape),
            is_filled,
            np.concatenate([self.line_numbers, line_numbers]),
            np.concatenate([self.field_counts, np.full(len(line_numbers), self.column_count)]),
        )
        is_non_blank = is_filled.any(axis=1)
        return table if is_non_blank.all() else table[is_non_blank]


class Dialect(NamedTuple):
    """`separator` is one of `SEPARATORS`, and `quote` is a single or a double quotation mark."""

    separator: str
    quote: str

    @property
    def delimiter(self) -> str:
        """The character for a CSV parser, which needs one even for a table of one column."""
        return self.separator or "\x1f"


def detect_dialect(text: str, separator: str | None) -> Dialect:
    """Detect the quote character of `text`, and also its separator if `separator` is None.

    The separator is "" for a table of one column. Raise DataError if it must be detected and is ambiguous.
    """
    import clevercsv  # Imported late: it is slow to import, and needed only to read a file.

    lines = _sample_lines(text)
    if _has_unpaired_apostrophe(text):
        lines = [line.replace("'", "") for line in lines]
    # Spaces that many lines lack are part of the values, as in a column of `good` and `very good`.
    can_be_space = _is_frequent_in_lines(" ", lines)
    candidates = [candidate for candidate in _DETECTED_SEPARATORS if can_be_space or candidate != " "]
    with _DETECTOR_LOCK:
        detected = clevercsv.Detector().detect(
            "\n".join(lines), delimiters=candidates if separator is None else list(separator)
        )
    if separator is None:
        if detected is None:
            raise DataError("unclear_separator")
        fallback = _ENUMERATION_COMMA if _is_frequent_in_lines(_ENUMERATION_COMMA, lines) else ""
        separator = detected.delimiter or fallback
    return Dialect(separator, "'" if detected is not None and detected.quotechar == "'" else '"')


def _sample_lines(text: str) -> list[str]:
    """Return the first non-blank lines for CleverCSV.

    Padding is removed, because it would count as separators. Long tokens and quoted fields are shortened, because the
    library's regular expressions take quadratic time in their length.
    """
    lines: list[str] = []
    for match in islice(_NON_BLANK_LINE.finditer(text), _MAX_SAMPLE_LINE_COUNT):
        if len(lines) < _MIN_SAMPLE_LINE_COUNT or sum(map(len, lines)) < _SAMPLE_LENGTH:
            line = _LONG_QUOTED_FIELD.sub('"text"', _SPACE_RUN.sub(" ", match[0]))
            line = _LONG_TOKEN.sub(r"\1", line)[:_MAX_LINE_LENGTH]
            lines.append(_PADDED_SEPARATOR.sub(r"\1", line).strip(" "))
    return lines


def _has_unpaired_apostrophe(text: str) -> bool:
    """Return whether a value starts with an apostrophe that is not closed, as `'90s` does. It is then no quote."""
    return "'" in text and _LEADING_APOSTROPHE.search(_SINGLE_QUOTED_FIELD.sub("", text)) is not None


def _is_frequent_in_lines(character: str, lines: list[str]) -> bool:
    """Return whether `character` occurs in more than `_MIN_SEPARATED_LINE_FRACTION` of `lines`."""
    return sum(character in line for line in lines) > _MIN_SEPARATED_LINE_FRACTION * len(lines)


def parse_delimited(text: str, dialect: Dialect) -> RawTable:
    """Split `text` into a table with as many columns as most of its first records have.

    The `csv` module splits the first records, which include any titles. Arrow splits the rest if they are regular.
    Otherwise the `csv` module continues, because it gives the line number and the field count of every record. Raise
    DataError at an unclosed quote or an exceeded size limit. Ragged rows are padded or truncated.
    """
    end = _find_content_end(text, dialect.separator)
    line_count = text.count("\n", 0, end) + 1
    check_shape(row_count=line_count - 1 - 2 * MAX_MARGIN_ROWS)
    if dialect.separator == " ":
        text = "\n".join(" ".join(line[0].split()) for line in _LINE.finditer(text, 0, end))
        end = len(text)

    records = _iter_records(text, end, dialect, skip_initial_space=True)
    sample = list(islice(records, _SAMPLE_RECORD_COUNT))
    # Titles can outnumber the rows of a small table, so records of one field count only if there are no others.
    frequencies = Counter(len(fields) for _, fields in sample if len(fields) > 1)
    column_count = max(frequencies, key=frequencies.__getitem__, default=1)
    check_shape(column_count=max((sum(map(bool, fields)) for _, fields in sample), default=0))
    check_cell_count(line_count, column_count)

    def build_table(records: Iterable[Record]) -> RawTable:
        repaired = ((number, _repair_row(fields, column_count, dialect.separator)) for number, fields in records)
        return RawTable.from_records(repaired, column_count)

    if len(sample) == _SAMPLE_RECORD_COUNT:
        # Arrow starts at the last sampled record, since the line number of the next one is not yet known.
        first_line_number, _ = sample[-1]
        start = next(islice(_LINE.finditer(text), first_line_number - 1, None)).start()
        if columns := _split_regular_lines(text, start, end, dialect, column_count):
            return build_table(sample[:-1]).append_lines(columns, np.arange(first_line_number, line_count + 1))
    return build_table(chain(sample, records))


def _find_content_end(text: str, separator: str) -> int:
    """Return the offset of the end of the last line that has more than separators and spaces.

    Excel can save a million rows of bare separators below a small table.
    """
    for offset in reversed(range(0, len(text), _BLOCK_LENGTH)):
        if content := text[offset : offset + _BLOCK_LENGTH].rstrip(f"{separator} \n\x1a"):
            return _find_line_end(text, offset + len(content), len(text))
    return _find_line_end(text, 0, len(text))


def _find_line_end(text: str, start: int, end: int) -> int:
    """Return the offset of the first line feed in `text[start:end]`, or `end` if there is none."""
    offset = text.find("\n", start, end)
    return end if offset < 0 else offset


def _split_regular_lines(
    text: str, start: int, end: int, dialect: Dialect, column_count: int
) -> list[list[pa.Array]] | None:
    """Split `text[start:end]` with Arrow into chunks for each column, or return None if a line is not regular.

    Regular lines are those that Arrow and the `csv` module split alike: each is empty or one record of `column_count`
    fields, with an ASCII separator, no space before a quote, and no field longer than `MAX_CELL_LENGTH` bytes.
    """
    if not dialect.delimiter.isascii() or column_count > MAX_COLUMNS:
        return None
    names = list(map(str, range(column_count)))
    parse_options = arrow_csv.ParseOptions(
        delimiter=dialect.delimiter, quote_char=dialect.quote, ignore_empty_lines=False
    )
    convert_options = arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()))
    columns: list[list[pa.Array]] = [[] for _ in names]
    while start <= end:
        run_checkpoint()
        block = text[start : _find_line_end(text, start + _BLOCK_LENGTH, end)]
        start += len(block) + 1
        if dialect.quote in block and f" {dialect.quote}" in block:
            return None
        # An empty line before the block keeps Arrow from dropping a leading U+FEFF as a byte order mark.
        # An empty line after it makes an unclosed quote on the last line change the row count.
        content, line_count = f"\n{block}\n\n".encode(), block.count("\n") + 1
        # Arrow's thread pool is not used, because each of its threads retains memory.
        read_options = arrow_csv.ReadOptions(column_names=names, block_size=len(content), use_threads=False)
        try:
            table = arrow_csv.read_csv(pa.BufferReader(content), read_options, parse_options, convert_options)
        except pa.ArrowInvalid:  # A row is ragged.
            return None
        if len(table) != line_count + 2:  # A quoted field spans lines.
            return None
        for chunks, column in zip(columns, table.slice(1, line_count).columns, strict=True):
            chunks += column.chunks
    max_length = max(pc.max(pc.binary_length(pa.chunked_array(chunks))).as_py() for chunks in columns)
    return columns if max_length <= MAX_CELL_LENGTH else None


def iter_padded_records(text: str, dialect: Dialect) -> Iterator[Record]:
    """Yield, unstripped, the records that have whitespace around a field; none if the separator is a space.

    Stop without an error at the first record that cannot be parsed.
    """
    with suppress(DataError):
        for line_number, fields in _iter_records(text, len(text), dialect, skip_initial_space=False):
            run_checkpoint()
            if dialect.separator != " " and fields != list(map(str.strip, fields)):
                yield line_number, fields


def _iter_records(text: str, end: int, dialect: Dialect, skip_initial_space: bool) -> Iterator[Record]:
    """Split `text[:end]` lazily with the `csv` module. Raise DataError at an unclosed quote or an oversized field."""
    record_lines: list[str] = []  # The lines that the reader has consumed for the current record.

    def iter_lines() -> Iterator[str]:
        for match in _LINE.finditer(text, 0, end):
            record_lines.append(match[0])
            yield match[0] + "\n"

    csv_options: dict[str, Any] = {
        "delimiter": dialect.delimiter,
        "quotechar": dialect.quote,
        "skipinitialspace": skip_initial_space,
    }
    line_number = 1
    try:
        for fields in csv.reader(iter_lines(), **csv_options):
            if len(record_lines) > 1:  # A field has a line break, or a stray quote has joined rows; strict mode tells.
                next(csv.reader(record_lines, **csv_options, strict=True))
            yield line_number, fields
            line_number += len(record_lines)
            record_lines.clear()
    except csv.Error:
        if dialect.quote in record_lines[0]:
            raise DataError("open_quote", line=line_number) from None
        raise DataError("long_line", line=line_number, limit=MAX_CELL_LENGTH) from None


def _repair_row(fields: list[str], column_count: int, separator: str) -> list[str]:
    """Drop blank fields beyond `column_count`, or split a short row at the other commas that Chinese typists mix in."""
    if len(fields) < column_count and separator in (",", "，", _ENUMERATION_COMMA):
        splits = ([part for field in fields for part in re.split(commas, field)] for commas in ("[,，]", "[,，、]"))
        return next((parts for parts in splits if len(parts) == column_count), fields)
    while len(fields) > column_count and not fields[-1].strip():
        fields.pop()
    return fields
