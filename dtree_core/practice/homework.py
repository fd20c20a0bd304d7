"""A homework set, and the answer key that was downloaded for it."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dtree_core.checkpoints import run_checkpoint
from dtree_core.errors import DataError
from dtree_core.io.decoding import decode_text, read_bytes
from dtree_core.io.workbook import is_workbook, parse_sheet

from .exercise import LEVELS, Exercise, Story
from .generator import TOPICS, make_exercise

MAX_VARIANT_COUNT, MAX_STUDENT_COUNT = 60, 2_000
MAX_HEADER_ROW = 30
"""The header of a key or an answers table must be among this many non-blank rows."""

_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
"""Consonants only, so that a set code is never a word, and a spreadsheet never parses it as a number or a date."""
_CODE_LENGTH = 4
_KEY_COLUMN_COUNT = 10
_MAX_ROW_COUNT = 20_000
_SEPARATORS = ",;\t"


@dataclass(frozen=True, eq=False)
class Localization:
    """The stories and messages of one language, in which a sheet, its key and its answers may be written."""

    stories: Sequence[Story]
    catalogue: Mapping[str, str]  # by "table.key"


@dataclass(frozen=True)
class Homework:
    """The settings from which every variant of a homework set is generated."""

    topics: tuple[str, ...]
    level: int
    seed: int
    variant_count: int

    @property
    def variant_numbers(self) -> range:
        """The variant numbers, starting at 1."""
        return range(1, self.variant_count + 1)

    @property
    def code(self) -> str:
        """A hash that identifies the set. It is too short to reveal the seed: over 500,000 seeds share each code."""
        digest = hashlib.sha256(
            f"{self.seed} {self.level} {self.variant_count} {' '.join(self.topics)}".encode()
        ).digest()
        return "".join(_CODE_LETTERS[byte % len(_CODE_LETTERS)] for byte in digest[:_CODE_LENGTH])

    def generate_exercises(self, variant: int, stories: Sequence[Story]) -> Iterator[tuple[int, int, Exercise]]:
        """Yield (number on the sheet, seed, exercise) for each topic. The seed cannot be derived from the sheet."""
        for number, topic in enumerate(self.topics, 1):
            seed = int(np.random.default_rng([self.seed, variant, TOPICS.index(topic)]).integers(2**31))
            yield number, seed, make_exercise(stories[seed % len(stories)], topic, self.level, seed)


@dataclass(frozen=True)
class KeyEntry:
    """One row of an answer key, as text."""

    row_number: int
    prompt: str
    answer: str
    tolerance: str


@dataclass(frozen=True, eq=False)
class AnswerKey:
    homework: Homework
    localization: Localization
    entries: Mapping[tuple[int, int], Mapping[int, KeyEntry]]  # by (variant, exercise number), then by part number


def parse_answer_key(content: bytes, localizations: Sequence[Localization]) -> AnswerKey:
    """Parse a key in any of `localizations`. It may have been sorted, edited or saved again by a spreadsheet.

    Raise DataError if `content` is not a key, or if its settings are invalid or do not match its set code.
    """
    rows = [(number, cells[:_KEY_COLUMN_COUNT]) for number, cells in read_spreadsheet_rows(content)]
    for localization in localizations:
        topics = {localization.catalogue[f"exercise.{topic}"]: topic for topic in TOPICS}
        starts = (index for index, (_, cells) in enumerate(rows[:MAX_HEADER_ROW]) if topics.keys() & cells[2:3])
        if (start := next(starts, None)) is not None:
            break
    else:
        raise DataError("not_a_key")
    levels = {localization.catalogue[f"level.{level}"]: level for level in LEVELS}
    entries: dict[tuple[int, int], dict[int, KeyEntry]] = {}
    topic_by_number: dict[int, str] = {}
    try:
        for row_number, (variant, number, topic, prompt, answer, tolerance, *_) in rows[start:]:
            topic_by_number[int(number)] = topics[topic]
            part_number = int(re.findall(r"\d+", prompt)[0])
            entry = KeyEntry(row_number, prompt, answer, tolerance)
            entries.setdefault((int(variant), int(number)), {})[part_number] = entry
        code, seed, level, variant_count = rows[start][1][-4:]
        ordered_topics = tuple(topic_by_number[number] for number in sorted(topic_by_number))
        homework = Homework(ordered_topics, levels[level], int(float(seed)), int(variant_count))
    except ValueError, KeyError, IndexError, OverflowError:
        raise DataError("not_a_key") from None
    is_valid = (
        1 <= homework.variant_count <= MAX_VARIANT_COUNT and homework.seed >= 0 and len(ordered_topics) <= len(TOPICS)
    )
    if homework.code != code or not is_valid:
        raise DataError("changed_key", value=code[:20])
    return AnswerKey(homework, localization, entries)


def read_spreadsheet_rows(content: bytes) -> list[tuple[int, list[str]]]:
    """Return (row number as a spreadsheet shows it, stripped cells) for each non-blank row of a workbook or CSV file.

    Raise DataError if `content` is unreadable or exceeds `_MAX_ROW_COUNT` rows. The table reader is not used, because
    it numbers the lines of a file, and a pasted tree can span several.
    """
    content = read_bytes(content)
    if is_workbook(content):
        rows: Iterable[tuple[int, list[str]]] = parse_sheet(content, None, ".").records
    else:
        rows = _parse_csv(decode_text(content, None).text)
    non_blank = []
    for row_number, cells in rows:
        run_checkpoint()
        if any(cell.strip() for cell in cells):
            # A cell of several lines keeps its first line's indent, which is part of an indented tree.
            non_blank.append((row_number, [cell.rstrip() if "\n" in cell.strip() else cell.strip() for cell in cells]))
        if len(non_blank) > _MAX_ROW_COUNT:
            raise DataError("too_many_rows", limit=_MAX_ROW_COUNT)
    return non_blank


def _parse_csv(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number and cells. The separator is that of the first line with at least three of one kind."""
    counts = ({mark: line.count(mark) for mark in _SEPARATORS} for line in io.StringIO(text))
    header_counts = next((count for count in counts if max(count.values()) >= 3), {",": 0})
    separator = max(header_counts, key=header_counts.__getitem__)
    reader, row_number = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True), 0
    try:
        for row_number, cells in enumerate(reader, 1):
            yield row_number, cells
    except csv.Error:
        raise DataError("unreadable_row", row=row_number + 1, limit=csv.field_size_limit()) from None
