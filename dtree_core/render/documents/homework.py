"""Homework documents: problem sheets, solutions, the answer key, the answers table and the marking report."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from dtree_core.export.spreadsheet import to_csv, write_workbook
from dtree_core.practice.answers_table import GradedClass, Question, Submission, grade_class, list_questions
from dtree_core.practice.grading import MAX_ANSWER_LENGTH, Grade
from dtree_core.practice.homework import AnswerKey, Homework, Localization, parse_answer_key
from dtree_core.render.blocks import Block, Heading, TableBlock, Text
from dtree_core.render.catalogue import LANGUAGES, get_language, load_catalogue, t, use_language
from dtree_core.render.progress import Progress, iterate_with_progress

from . import exercises, feedback, renderers


def build_sheet(homework: Homework, variant: int, with_solutions: bool = False) -> list[Block]:
    """Build the blocks of one variant's sheet, with answers and worked solutions if `with_solutions`."""
    blocks: list[Block] = [Heading(Text("sheet.solutions" if with_solutions else "sheet.title", variant=variant), 1)]
    blocks.append(Text("sheet.code", code=homework.code))
    blocks += [] if with_solutions else [Text("sheet.name"), Text("sheet.rules")]
    for number, seed, exercise in homework.generate_exercises(variant, exercises.list_stories()):
        blocks.append(Heading(Text("sheet.exercise", number=number, topic=t(f"exercise.{exercise.topic}")), 2))
        blocks += exercises.build_statement(exercise, seed)
        # The per-node questions of a tree exercise would reveal the tree's structure.
        if exercise.topic == "tree" and not with_solutions:
            blocks += [Text("sheet.draw"), TableBlock([], [], css_class="room")]
        else:
            blocks.append(exercises.build_answer_table(exercise, with_solutions))
        blocks += exercises.build_exercise_solution(exercise) if with_solutions else []
    return blocks


def _render_variants(
    title: str, homework: Homework, variants: Sequence[int], progress: Progress = None, with_solutions: bool = False
) -> str:
    """Render the sheets of `variants` as one printable HTML document."""
    footers = [t("sheet.footer", code=homework.code, variant=variant) for variant in variants]
    sheets = (build_sheet(homework, variant, with_solutions) for variant in iterate_with_progress(variants, progress))
    return renderers.render_document(title, sheets, footers)


def render_sheets(homework: Homework, progress: Progress = None) -> str:
    """Render the problem sheets of all variants as one HTML document."""
    return _render_variants(t("sheet.file"), homework, homework.variant_numbers, progress)


def build_sheet_archive(homework: Homework, progress: Progress = None) -> bytes:
    """Return a ZIP archive with one HTML problem sheet for each variant."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for variant in iterate_with_progress(homework.variant_numbers, progress):
            archive.writestr(f"sheet-{variant:02}.html", _render_variants(t("sheet.file"), homework, [variant]))
    return buffer.getvalue()


def render_solutions(homework: Homework, progress: Progress = None) -> str:
    """Render the worked solutions of all variants as one HTML document."""
    return _render_variants(t("solution.title"), homework, homework.variant_numbers, progress, with_solutions=True)


def _format_key_question(prompt: Text) -> str:
    """Format `prompt` as plain text: remove bold tags, and write subscripts with an underscore."""
    without_bold = re.sub("</?b>", "", prompt.render(str))
    return re.sub("<sub>(.*?)</sub>", r"_\1", without_bold)


def write_answer_key_csv(homework: Homework, progress: Progress = None) -> bytes:
    """Return the answer key as CSV, with one row for each question of each variant.

    Every row repeats the settings needed to regenerate the set. The topics are recovered from the topic column.
    """
    rows = [
        (
            variant,
            number,
            t(f"exercise.{exercise.topic}"),
            _format_key_question(exercises.build_prompt(exercise, part, part_index)),
            exercises.format_answer(part),
            exercises.round_tolerance(part),
        )
        for variant in iterate_with_progress(homework.variant_numbers, progress)
        for number, _, exercise in homework.generate_exercises(variant, exercises.list_stories())
        for part_index, part in enumerate(exercise.parts)
    ]
    names = [t(f"key.{name}") for name in ("variant", "exercise", "topic", "question", "answer", "tolerance")]
    settings: dict[str, str | int] = {
        t("key.code"): homework.code,
        t("key.seed"): homework.seed,
        t("key.level"): t(f"level.{homework.level}"),
        t("key.variants"): homework.variant_count,
    }
    return to_csv(pd.DataFrame(rows, columns=names).assign(**settings))


_EXCERPT_LENGTH = 40


@dataclass(frozen=True, eq=False)
class MarkingReport:
    table: pd.DataFrame  # a row for each student
    mistakes: Sequence[tuple[str, int, str]]  # sentence, count and questions; the most frequent first
    problems: Sequence[tuple[str, str, str, str]]  # row number, student, column and sentence
    key_mismatches: Sequence[tuple[str, str, str, str, str]]  # key row, variant, question, stored and seed's answer


def build_answers_workbook(homework: Homework) -> bytes:
    """Return a blank XLSX answers table, with a row per variant and a column per question.

    It is for students, so it has the set code but not the seed.
    """
    questions = list_questions(homework, _load_localizations()[0])
    columns = {
        t("marks.student"): "",
        t("key.variant"): list(map(str, homework.variant_numbers)),
        t("key.code"): homework.code,
    }
    columns |= {f"{question} {t(f'exercise.{exercise.topic}')}": "" for question, exercise in questions.items()}
    return write_workbook(pd.DataFrame(columns))


def read_answer_key(content: bytes) -> AnswerKey:
    """Parse the answer key file `content`, in any language. Raise DataError if it is not a valid key."""
    return parse_answer_key(content, _load_localizations())


def mark_homework(key_content: bytes, answers_content: bytes) -> MarkingReport:
    """Grade the answers file against the key file. Raise DataError if either is invalid or their set codes differ."""
    localizations = _load_localizations()
    key = parse_answer_key(key_content, localizations)
    graded = grade_class(key, answers_content, localizations)
    rows = [_build_row(submission, graded.questions, key.homework) for submission in graded.submissions]
    problems = [
        (str(submission.row_number), submission.student, column, sentence)
        for submission in graded.submissions
        for column, sentence in _list_problems(submission, key.homework)
    ]
    mismatches = list(_list_key_mismatches(graded, key))
    return MarkingReport(pd.DataFrame(rows), _count_mistakes(graded), problems, mismatches)


def write_marks_workbook(report: MarkingReport) -> bytes:
    """Return `report.table` as XLSX. Student IDs stay text; the columns between variant and comments become numbers."""
    points = {name: pd.to_numeric(report.table[name]) for name in report.table.columns[2:-1]}
    return write_workbook(report.table.assign(**points))


def write_mistakes_csv(report: MarkingReport) -> bytes:
    return to_csv(pd.DataFrame(report.mistakes, columns=[t("marks.common"), t("marks.count"), t("key.question")]))


def _load_localizations() -> list[Localization]:
    """Return a `Localization` for each language, the current language first."""
    localizations = []
    for code in dict.fromkeys([get_language(), *LANGUAGES]):
        with use_language(code):
            localizations.append(Localization(exercises.list_stories(), load_catalogue(code)))
    return localizations


def _build_row(submission: Submission, questions: Sequence[Question], homework: Homework) -> dict[str, str]:
    """Return one student's marks by column header: name, variant, total, ungraded count, each question and comments.

    A question has "1", "0", or "" if it is not graded.
    """
    results = [submission.grades[question].is_right if submission.grades else None for question in questions]
    comments = [
        f"{question}: {comment}"
        for question, grade in submission.grades.items()
        if not grade.is_right and (comment := _format_comment(submission, question, grade))
    ]
    return {
        t("marks.student"): submission.student,
        t("key.variant"): submission.variant_text,
        t("marks.total", count=len(questions)): str(results.count(True)) if submission.grades else "",
        t("marks.not_marked"): str(results.count(None)),
        **{
            str(question): "" if is_right is None else str(int(is_right))
            for question, is_right in zip(questions, results, strict=True)
        },
        t("marks.comments"): " ".join(comments) if submission.grades else _format_invalid_row(submission, homework),
    }


def _list_problems(submission: Submission, homework: Homework) -> Iterator[tuple[str, str]]:
    """Yield the column and the sentence for each cell that the teacher should check."""
    if submission.name_problem:
        parameters = {"row": submission.first_row_number, "value": submission.student}
        yield t("marks.student"), t(f"marks.{submission.name_problem}", **parameters)
    if submission.invalid_column:
        yield t(f"key.{submission.invalid_column}"), _format_invalid_row(submission, homework)
    for question, grade in submission.grades.items():
        if grade.is_right is None:
            yield str(question), _format_comment(submission, question, grade)


def _format_invalid_row(submission: Submission, homework: Homework) -> str:
    """Return the message that says whether the set code or the variant of `submission` is invalid."""
    return t(f"marks.bad_{submission.invalid_column}", code=homework.code, maximum=homework.variant_count)


def _format_comment(submission: Submission, question: Question, grade: Grade) -> str:
    """Explain an answer that is wrong or not graded. A teacher's own mark of 0 gets no comment."""
    if grade.problem:
        text = Text(f"marks.{grade.problem}", value=str(grade.given)[:_EXCERPT_LENGTH], limit=MAX_ANSWER_LENGTH)
        return _format_without_markup(
            text.append_sentence(f"error.{grade.error.code}", **grade.error.facts) if grade.error else text
        )
    if grade.key_answer:
        return t("marks.key_answer", answer=grade.key_answer)
    if grade.tree_check:
        return _format_without_markup(feedback.describe_tree_check(grade.tree_check))
    if not question.part:
        return ""
    exercise = submission.graders[question.exercise].exercise
    comment = exercises.build_answer_feedback(exercise, exercise.parts[question.part - 1], grade.given)
    return _format_without_markup(comment).removeprefix(t("practice.wrong")).strip()


def _count_mistakes(graded: GradedClass) -> list[tuple[str, int, str]]:
    """Return (sentence, count, question labels) for each mistake, the most frequent first.

    Every wrong answer counts once: under the known mistake that it matches, or else under its kind.
    """
    questions: dict[str, list[Question]] = {}
    for submission in graded.submissions:
        for question, grade in submission.grades.items():
            if grade.mistake:
                text = Text(f"slip.{grade.mistake}") if grade.is_slip else Text(f"wrong_answer.{grade.mistake}")
                questions.setdefault(_format_without_markup(text), []).append(question)
    counts = Counter({sentence: len(occurrences) for sentence, occurrences in questions.items()})
    return [
        (sentence, count, ", ".join(map(str, sorted(set(questions[sentence])))))
        for sentence, count in counts.most_common()
    ]


def _list_key_mismatches(graded: GradedClass, key: AnswerKey) -> Iterator[tuple[str, str, str, str, str]]:
    """Yield (key row, variant, question, stored answer, regenerated answer) where the key differs from its seed."""
    for variant, graders in sorted(graded.graders.items()):
        for number, grader in graders.items():
            parts = grader.versions[key.localization].parts
            for part_number, entry in grader.find_mismatches():
                stored, regenerated = entry.answer, "–"
                if 1 <= part_number <= len(parts):
                    regenerated = exercises.format_answer(parts[part_number - 1])
                    if entry.tolerance and (tolerance := exercises.round_tolerance(parts[part_number - 1])):
                        stored, regenerated = f"{stored} ± {entry.tolerance}", f"{regenerated} ± {tolerance:g}"
                yield str(entry.row_number), str(variant), str(Question(number, part_number)), stored, regenerated


def _format_without_markup(text: Text) -> str:
    """Render `text` as plain text, removing its templates' tags in place. Tags in parameter values are kept."""
    text.sentences = [(re.sub("</?(b|i|sub)>", "", template), params) for template, params in text.sentences]
    return text.render(str)
