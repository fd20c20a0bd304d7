"""The Practice page: automatically graded exercises, printable homework sets, and the grading of a class's answers."""

import hashlib
import secrets
from functools import partial
from html import escape
from typing import Any

import streamlit as st

import dtree_core as dt
from dtree_core.practice import ChoicePart, Exercise, Part
from dtree_core.practice.homework import MAX_VARIANT_COUNT, Homework
from dtree_core.render.blocks import Heading, TableBlock, Text
from dtree_core.render.catalogue import get_language, t, translate_labels
from dtree_core.render.documents import exercises, homework
from dtree_core.render.documents.homework import build_answers_workbook

from .ui import controls, downloads, messages, rendering, uploaders, web
from .ui.state import data_source, tasks
from .ui.state.cache import Cached
from .ui.state.data_source import Upload, store_upload
from .ui.state.session import get_session
from .ui.state.settings import BOOLEAN_CODEC, Setting, make_choice_codec, make_integer_codec, make_sequence_codec

ROLE: Setting[str] = Setting("role", "student", make_choice_codec("student", "teacher", "marking"), "practice")
TOPIC: Setting[str] = Setting("exercise", "entropy", make_choice_codec(*dt.practice.TOPICS), "practice")
LEVEL: Setting[int] = Setting("level", 1, make_integer_codec(1, 3), "practice")
EXERCISE_NUMBER: Setting[int] = Setting("number", 1, make_integer_codec(), "practice")
USES_CURRENT_TABLE: Setting[bool] = Setting("own", False, BOOLEAN_CODEC, "practice")
SHEET_TOPICS: Setting[tuple[str, ...]] = Setting(
    "topics", ("entropy", "gain", "tree"), make_sequence_codec(TOPIC.codec, "."), "practice"
)
VARIANT_COUNT: Setting[int] = Setting("variants", 3, make_integer_codec(1, MAX_VARIANT_COUNT), "practice")
RANDOM_SEEDS = range(10**10, 10**11)
"""Too large a range to search by brute force, with at most the 11 digits that a spreadsheet displays unrounded."""
HOMEWORK_SEED: Setting[int | None] = Setting(
    "homework_seed",
    None,
    make_integer_codec(0, RANDOM_SEEDS[-1]),
    "practice",
    is_published=lambda: ROLE.get() == "teacher",
    is_private=True,
)


# `Session.practice` is {"seed": homework seed, "exercises": {exercise ID: {"answer 0": value, …, "help": stage}}}.
# It may be replaced between two runs, so keep no reference into it, and validate every value read from it.
_MAX_STORED_EXERCISES = 50


def _ensure_dict(container: Any, key: str) -> dict[str, Any]:
    """Return `container[key]`, first replacing it with an empty dict if it is absent or is not a dict."""
    if not isinstance(container.get(key), dict):
        container[key] = {}
    nested: dict[str, Any] = container[key]
    return nested


def compute_exercise_id(topic: str, level: int, number: int, data: dt.Dataset) -> str:
    """Return the key of an exercise's progress, which is the same in every process and language."""
    digest = hashlib.sha256(data.matrix.tobytes() + data.outcomes.tobytes()).hexdigest()
    return f"{topic} {level} {number} {digest[:16]}"


def get_progress(exercise_id: str, name: str) -> object:
    """Return the unvalidated value stored as `name` for `exercise_id`, or None."""
    exercise_progress = _ensure_dict(get_session().practice, "exercises").get(exercise_id)
    return exercise_progress.get(name) if isinstance(exercise_progress, dict) else None


def store_progress(exercise_id: str, name: str, value: str | int | None) -> None:
    """Store `value` as `name` for `exercise_id`, and evict the least recently updated exercises over the limit."""
    progress_by_exercise = _ensure_dict(get_session().practice, "exercises")
    _ensure_dict(progress_by_exercise, exercise_id)[name] = value
    progress_by_exercise[exercise_id] = progress_by_exercise.pop(exercise_id)
    for oldest in list(progress_by_exercise)[:-_MAX_STORED_EXERCISES]:
        del progress_by_exercise[oldest]


def resolve_homework_seed() -> int:
    """Return and store the homework seed: the setting's value, else the last seed used, else a new random seed."""
    if HOMEWORK_SEED.get() is None:
        stored_seed = get_session().practice.get("seed")
        is_usable = type(stored_seed) is int and 0 <= stored_seed <= RANDOM_SEEDS[-1]
        HOMEWORK_SEED.put(stored_seed if is_usable else generate_seed())
    seed = get_session().practice["seed"] = HOMEWORK_SEED.get() or 0
    return seed


def generate_seed() -> int:
    return secrets.choice(RANDOM_SEEDS)


_MAX_LISTED_ROWS = 300


def render_marking_tab() -> None:
    """Render the uploaders for the key and the answers, and the report once both files are present."""
    files = get_session().files

    def accept_upload(slot: str, file: Upload) -> None:
        if slot == "key":
            homework.read_answer_key(file.content)  # Validate first: an invalid file must not replace the stored key.
        store_upload(slot, file)

    for column, slot in zip(st.columns(2), ("key", "answers"), strict=True):
        with column:
            uploaders.render_uploader(slot, t(f"marks.upload_{slot}"), partial(accept_upload, slot), keeps_error=True)
            if slot in files:
                rendering.render_aside(Text("marks.uploaded", name=files[slot].name))
    if not {"key", "answers"} <= files.keys():
        return
    key, answers = (files[slot].file for slot in ("key", "answers"))
    _render_marking_report(key.derive_localised(homework.mark_homework, answers))


def _render_marking_report(report: homework.MarkingReport) -> None:
    """Render the key mismatches, the downloads, the table of marks, the input problems and the common mistakes."""
    if report.key_mismatches:
        st.warning(t("marks.key_mismatch", count=len(report.key_mismatches)))
        header = [t("marks.key_row"), t("key.variant"), t("key.question"), t("marks.stored"), t("marks.regenerated")]
        rendering.render_blocks([TableBlock(header, report.key_mismatches[:_MAX_LISTED_ROWS], css_class="records")])
    with st.container(horizontal=True):
        downloads.render_button(
            t("marks.download"), "marks.xlsx", homework.write_marks_workbook, report, kind="primary"
        )
        if report.mistakes:
            downloads.render_button(t("marks.download_mistakes"), "mistakes.csv", homework.write_mistakes_csv, report)
    st.dataframe(report.table, hide_index=True, height=min(280, 38 + 35 * len(report.table)))
    if report.problems:
        header = [t("marks.row"), "", t("marks.student"), t("marks.column")]
        rows = [[row, sentence, student, column] for row, student, column, sentence in report.problems]
        title = Heading(Text("marks.problems", count=len(report.problems)))
        rendering.render_blocks([title, TableBlock(header, rows[:_MAX_LISTED_ROWS], css_class="branches")])
    if report.mistakes:
        rows = [[str(count), mistake, questions] for mistake, count, questions in report.mistakes]
        rendering.render_blocks(
            [
                Heading(Text("marks.common")),
                TableBlock([t("marks.count"), "", t("key.question")], rows, css_class="branches"),
            ]
        )


_MIN_SAFE_SEED = 10**8


def show() -> None:
    """Render the role selector and the student, teacher or marking tab."""
    with st.container(horizontal=True, vertical_alignment="center"):
        role = controls.render_tabs(ROLE, t("practice.role"))
        rendering.render_hint(Text(f"practice.hint_{role}"))
    {"student": _render_student_tab, "teacher": _render_teacher_tab, "marking": render_marking_tab}[role]()
    rendering.render_aside(Text("practice.no_exam"))


def _render_level_selector() -> int:
    return int(
        controls.render_choice(LEVEL, t("practice.level"), translate_labels("level", dt.practice.LEVELS), buttons=True)
    )


def _render_student_tab() -> None:
    """Render the exercise controls, the selected exercise and its answer fields."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        topic = controls.render_choice(TOPIC, t("practice.topic"), width=260)
        level = _render_level_selector()
        number = controls.render_number_input(EXERCISE_NUMBER, t("practice.number"), width=140)
        st.button(t("practice.another"), on_click=EXERCISE_NUMBER.put, args=(number + 1,))
        limits = {"rows": dt.practice.MAX_ROW_COUNT, "features": dt.practice.MAX_FEATURE_COUNT}
        uses_current_table = controls.render_toggle(
            USES_CURRENT_TABLE, t("practice.own"), help=t("practice.own_help", **limits)
        )
    if uses_current_table and not dt.practice.is_solvable_by_hand(data_source.load_dataset().value):
        st.info(t("practice.own_help", **limits))
        return
    table: Cached[Any] = (
        data_source.load_dataset()
        if uses_current_table
        else Cached(("story", get_language(), number), exercises.build_story(number))
    )
    exercise = table.derive(dt.practice.make_exercise, topic, level, number).value
    exercise_id = compute_exercise_id(topic, level, number, exercise.tree.data)

    left, right = st.columns(2, gap="medium")
    with left, st.container(key="tall"):
        rendering.render_blocks(exercises.build_statement(exercise, None if uses_current_table else number))
    with right:
        _render_parts(exercise, exercise_id)


def _render_parts(exercise: Exercise, exercise_id: str) -> None:
    """Render the parts of `exercise`, then the hint and the solution as far as they have been requested.

    For the topics "tree" and "root", the parts after the first one without a correct answer are hidden.

    A button below them requests the next stage of help.
    """
    are_all_correct = True
    for part_index, part in enumerate(exercise.parts):
        are_all_correct &= _render_part(exercise, part_index, part, exercise_id)
        # The path of a later node would reveal this part's answer.
        if not are_all_correct and exercise.topic in ("tree", "root"):
            break
    stored_value = get_progress(exercise_id, "help")
    help_stage = stored_value if isinstance(stored_value, int) else 0  # 0: no help, 1: hint, 2: hint and solution
    if help_stage >= 1:
        rendering.render_blocks([Text(f"hint.{exercise.topic}")])
    if help_stage >= 2:
        rendering.render_blocks(exercises.build_exercise_solution(exercise, with_pictures=False))
    else:
        help_stage = 2 if are_all_correct else help_stage + 1
        label = t("practice.show_hint" if help_stage == 1 else "practice.show_solution")
        # With one key for both labels, the button keeps the focus.
        st.button(label, key="more help", on_click=store_progress, args=(exercise_id, "help", help_stage))


def _render_part(exercise: Exercise, part_index: int, part: Part, exercise_id: str) -> bool:
    """Render the input for `part`, with feedback if it has been answered. Return whether the answer is correct."""
    name = f"answer {part_index}"
    stored_value = get_progress(exercise_id, name)
    is_valid = (
        stored_value in range(len(part.options)) if isinstance(part, ChoicePart) else isinstance(stored_value, str)
    )
    rendering.render_blocks([exercises.build_prompt(exercise, part, part_index)])
    binding = controls.bind_widget(
        f"answer{part_index}",
        stored_value if is_valid else None,
        partial(store_progress, exercise_id, name),
        exercise_id,
    )
    widget_options: dict[str, Any] = {
        "label": t("practice.answer", number=part_index + 1),
        "label_visibility": "collapsed",
        "width": 300,
    }
    if isinstance(part, ChoicePart):
        option_labels = [exercises.format_option(part, option) for option in part.options]
        option_index = st.selectbox(
            options=range(len(option_labels)),
            index=None,
            format_func=option_labels.__getitem__,
            placeholder=t("practice.choose"),
            **widget_options,
            **binding,
        )
        answer: Any = None if option_index is None else part.options[option_index]
    else:
        answer = (
            st.text_input(value=None, placeholder=t("practice.type"), max_chars=40, **widget_options, **binding) or ""
        ).strip()
    with messages.catch_data_errors():
        if answer:
            is_right = part.mark(answer).is_right
            feedback_html = exercises.build_answer_feedback(exercise, part, answer).render(escape)
            st.html(f'<p class="dt-{"right" if is_right else "wrong"}" role="status">{feedback_html}</p>')
            return is_right
    return False


def _render_teacher_tab() -> None:
    """Render the homework settings, the download buttons and a preview of the first sheet."""
    topics = translate_labels("exercise", dt.practice.TOPICS)
    controls.render_multiselect(SHEET_TOPICS, t("practice.topics"), topics, SHEET_TOPICS.get())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        level = _render_level_selector()
        variant_count = controls.render_number_input(VARIANT_COUNT, t("practice.variants"), width=160)
        seed = resolve_homework_seed()
        controls.render_number_input(HOMEWORK_SEED, t("practice.seed"), seed, help=t("practice.seed_help"), width=220)
        st.button(t("practice.new_seed"), on_click=lambda: HOMEWORK_SEED.put(generate_seed()))
    selected_topics = tuple(topic for topic in topics if topic in SHEET_TOPICS.get())
    if not selected_topics:
        st.info(t("practice.choose_topics"))
        return
    homework_set = Homework(selected_topics, level, seed, variant_count)
    cached_homework = Cached(homework_set, homework_set)
    with st.container(horizontal=True):
        downloads.render_button(
            t("practice.sheets"), "sheets.html", homework.render_sheets, cached_homework, kind="primary"
        )
        downloads.render_button(t("practice.sheets_zip"), "sheets.zip", homework.build_sheet_archive, cached_homework)
        downloads.render_button(t("practice.solutions"), "solutions.html", homework.render_solutions, cached_homework)
        downloads.render_button(t("practice.key"), "key.csv", homework.write_answer_key_csv, cached_homework)
        downloads.render_button(t("marks.blank_table"), "answers.xlsx", build_answers_workbook, cached_homework)
    # Below the buttons, so that they do not move between the press and the release of a click.
    code_note = Text("practice.code", code=homework_set.code)
    rendering.render_aside(code_note.append_sentence("practice.short_seed") if seed < _MIN_SAFE_SEED else code_note)
    with st.container(border=True, key="tall"):
        web.render_html("preview", cached_homework.derive_localised(tasks.render_homework_preview))
