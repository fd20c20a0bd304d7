"""Read a class's table of answers to a homework set, and grade each row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dtree_core.checkpoints import run_checkpoint
from dtree_core.errors import DataError

from .exercise import Exercise
from .grading import MAX_ANSWER_LENGTH, ExerciseGrader, Grade, build_graders
from .homework import MAX_HEADER_ROW, MAX_STUDENT_COUNT, AnswerKey, Homework, Localization, read_spreadsheet_rows
from .student_tree import normalize_text

_QUESTION_HEADER = re.compile(r"(?<![a-z])q ?(\d{1,4})(?: ?[(.\-] ?(\d{1,4}))?")
_VARIANT = re.compile(r"[^\d-]*+(\d{1,4})(?:\.0)?\D*")
_SCIENTIFIC_NOTATION = re.compile(r"(?i)\d(?:[.,]\d+)?e\+\d+")
_IDENTITY_COLUMNS = ("marks.student", "key.variant", "key.code")


class Question(NamedTuple):
    """The numbers of an exercise and of its part, from 1. A whole tree has only part 0."""

    exercise: int
    part: int

    def __str__(self) -> str:
        return f"Q{self.exercise}({self.part})" if self.part else f"Q{self.exercise}"


@dataclass(frozen=True, eq=False)
class Submission:
    """One row of the answers table."""

    row_number: int  # as the spreadsheet shows it
    student: str
    variant_text: str
    name_problem: str  # "no_name", "rounded_name", "repeated", or empty
    first_row_number: int  # of the first row with this student
    invalid_column: str = ""  # "code" or "variant" if the row is not graded
    grades: Mapping[Question, Grade] = field(default_factory=dict)
    graders: Mapping[int, ExerciseGrader] = field(default_factory=dict)  # by exercise number


@dataclass(frozen=True, eq=False)
class GradedClass:
    questions: Sequence[Question]
    submissions: Sequence[Submission]
    graders: Mapping[int, Mapping[int, ExerciseGrader]]  # by variant, for those that some student has


def list_questions(homework: Homework, localization: Localization) -> dict[Question, Exercise]:
    """Return the questions in order, each with its exercise in variant 1. Every variant has the same questions."""
    return {
        Question(number, part): exercise
        for number, _, exercise in homework.generate_exercises(1, localization.stories)
        for part in ([0] if exercise.topic == "tree" else range(1, len(exercise.parts) + 1))
    }


def grade_class(key: AnswerKey, content: bytes, localizations: Sequence[Localization]) -> GradedClass:
    """Grade the answers table `content`, a workbook or a CSV file. `localizations[0]` is the UI language.

    A row with no student and no answers is skipped; one with a wrong set code or variant is returned ungraded. Raise
    DataError if the table is malformed, has no submissions, or has only other sets' codes.
    """
    homework, questions = key.homework, list(list_questions(key.homework, localizations[0]))
    headers, rows = _read_table(content)
    student_column, variant_column, code_column = (
        _find_column(headers, name, localizations) for name in _IDENTITY_COLUMNS
    )
    codes = [normalize_text(cells[code_column][:MAX_ANSWER_LENGTH]).upper() for _, cells in rows]
    if any(codes) and homework.code not in codes:
        raise DataError("other_set", key=homework.code, answers=next(filter(None, codes))[:20])
    question_columns = _find_question_columns(headers, questions)

    graders: dict[int, dict[int, ExerciseGrader]] = {}
    first_rows: dict[str, int] = {}
    submissions = []
    for (row_number, cells), code in zip(rows, codes, strict=True):
        run_checkpoint()
        student, variant_text = cells[student_column].strip(), cells[variant_column].strip()
        answers = {question: cells[column] for question, column in question_columns.items()}
        if not (student or any(answers.values())):
            continue
        first_row = first_rows.setdefault(student, row_number)
        identity = row_number, student, variant_text, _find_name_problem(student, first_row != row_number), first_row
        variant = _parse_variant(variant_text)
        if code != homework.code or variant not in homework.variant_numbers:
            submissions.append(Submission(*identity, "code" if code != homework.code else "variant"))
            continue
        if variant not in graders:
            graders[variant] = build_graders(key, variant, localizations)
        grades = {
            question: graders[variant][question.exercise].grade_answer(question.part, text)
            for question, text in answers.items()
        }
        submissions.append(Submission(*identity, grades=grades, graders=graders[variant]))
    if not submissions:
        raise DataError("no_rows")
    return GradedClass(questions, submissions, graders)


def _read_table(content: bytes) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Return the normalized headers, and (row number, cells padded to the header's length) for each row below them.

    The header is the first row with over three non-blank cells, preferably one that names a question. Raise DataError
    for no rows, too many rows, or a value beyond the last header.
    """
    rows = read_spreadsheet_rows(content)
    candidates = [[normalize_text(cell) for cell in cells] for _, cells in rows[:MAX_HEADER_ROW]]
    if not candidates:
        raise DataError("no_rows")
    scores = [
        (sum(map(bool, cells)) > len(_IDENTITY_COLUMNS), any(map(_QUESTION_HEADER.search, cells)))
        for cells in candidates
    ]
    header_index = scores.index(max(scores))
    headers, body = candidates[header_index], rows[header_index + 1 :]
    if len(body) > MAX_STUDENT_COUNT:
        raise DataError("too_many_rows", limit=MAX_STUDENT_COUNT)
    for row_number, cells in body:
        if any(cells[len(headers) :]):  # An unquoted separator has shifted the answers.
            raise DataError("ragged_row", line=row_number, count=len(cells), expected=len(headers))
    return headers, [(row_number, cells + [""] * (len(headers) - len(cells))) for row_number, cells in body]


def _find_column(headers: list[str], name: str, localizations: Sequence[Localization]) -> int:
    """Return the index of the shortest header that contains the catalogue entry `name` in any language.

    An online form may add words to a header. Raise DataError if none matches.
    """
    words = {normalize_text(localization.catalogue[name]) for localization in localizations}
    matches = [index for index, header in enumerate(headers) if any(word in header for word in words)]
    if not matches:
        raise DataError("answers_column", column=localizations[0].catalogue[name])
    return min(matches, key=lambda index: len(headers[index]))


def _find_question_columns(headers: list[str], questions: list[Question]) -> dict[Question, int]:
    """Map each of `questions` to the index of the first header that names it. Raise DataError if one has none."""
    columns: dict[Question, int] = {}
    for index, header in enumerate(headers):
        if match := _QUESTION_HEADER.search(header):
            columns.setdefault(Question(int(match[1]), int(match[2] or 0)), index)
    for question in questions:
        if question not in columns:
            raise DataError("answers_column", column=str(question))
    return {question: columns[question] for question in questions}


def _find_name_problem(student: str, is_repeated: bool) -> str:
    """Return "no_name", "rounded_name" for an ID in scientific notation, "repeated", or "" if `student` is valid."""
    if not student:
        return "no_name"
    if _SCIENTIFIC_NOTATION.fullmatch(student):
        return "rounded_name"
    return "repeated" if is_repeated else ""


def _parse_variant(text: str) -> int:
    """Return the number in a text such as "3", "3.0" or "第3份", or 0 if there is none."""
    match = _VARIANT.fullmatch(normalize_text(text)) if len(text) <= MAX_ANSWER_LENGTH else None
    return int(match[1]) if match else 0
