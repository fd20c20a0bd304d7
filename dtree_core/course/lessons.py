"""The ordered lessons with their exercises, serialized for the viewer or written as a static site."""

import io
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from itertools import product
from pathlib import Path
from typing import Any

from dtree_core.explanation.node import explain
from dtree_core.practice import ChoicePart, Exercise, Part, make_exercise
from dtree_core.render import assets
from dtree_core.render.blocks import Text
from dtree_core.render.catalogue import LANGUAGES, get_language, load_catalogue, t, translate_labels, use_language
from dtree_core.render.documents import exercises
from dtree_core.render.documents.renderers import render_block, render_html_page
from dtree_core.render.latex import format_result
from dtree_core.render.markup import to_html
from dtree_core.render.progress import Progress, iterate_with_progress
from dtree_core.render.standalone import render_viewer_page
from dtree_core.render.viewer.track import to_json

from . import basics, cart_and_forests, growing, pruning
from .steps import SampleLoader, Step

_MAX_OPTION_COUNT = 4


def serialize_exercise(topic: str, number: int) -> dict[str, object]:
    """Return the Practice page's level 1 exercise `number` on `topic` as a dict for the viewer.

    It has the statement, hint, solution and parts. Each part's options are [label, is correct, feedback HTML].
    """
    generated = make_exercise(exercises.build_story(number), topic, 1, number)
    parts = [
        {
            "ask": to_html(exercises.build_prompt(generated, part, part_index)),
            "options": [
                [
                    text,
                    part.mark(answer).is_right,
                    exercises.build_answer_feedback(generated, part, answer).render(escape),
                ]
                for text, answer in _build_options(generated, part)
            ],
        }
        for part_index, part in enumerate(generated.parts)
    ]
    return {
        "statement": "".join(map(render_block, exercises.build_statement(generated, number))),
        "parts": parts,
        "hint": t(f"hint.{topic}"),
        "solution": "".join(map(render_block, exercises.build_exercise_solution(generated, with_pictures=False))),
    }


def _build_options(generated: Exercise, part: Part) -> list[tuple[str, Any]]:
    """Return (label, answer) for the correct answer to `part` and for its distractors."""
    if isinstance(part, ChoicePart):
        return [(exercises.format_option(part, option), option) for option in part.options]
    if part.interval:
        candidates = explain(generated.tree, generated.node).alternatives(generated.feature or "")["threshold"].tolist()
    else:
        candidates = [value for _, value in part.slips if value >= 0] + [part.answer / 2, part.answer + 0.25]
    texts = [f"{value:g}" if part.interval else format_result(value) for value in candidates]
    distractors = [text for text in dict.fromkeys(texts) if not part.mark(text).is_right][: _MAX_OPTION_COUNT - 1]
    return [(text, text) for text in sorted([exercises.format_answer(part), *distractors], key=float)]


_LABEL_CODES = ("back", "next", "show_answer", "right", "wrong", "remember", "exercise", "hint", "solution", "step")


@dataclass(frozen=True)
class Lesson:
    build_steps: Callable[[SampleLoader], Iterable[Step]]
    exercise: tuple[str, int]  # its topic and its number on the Practice page
    page_url: str  # the app's page that shows the same data and settings


LESSONS = {
    "tree": Lesson(basics.build_tree_lesson, ("classify", 1), "predict?data=loan"),
    "entropy": Lesson(basics.build_entropy_lesson, ("entropy", 1), "entropy?data=loan"),
    "gain": Lesson(basics.build_gain_lesson, ("gain", 2), "grow?data=loan"),
    "id3": Lesson(growing.build_id3_lesson, ("root", 3), "grow?data=loan&mode=guess"),
    "ratio": Lesson(growing.build_gain_ratio_lesson, ("gain_ratio", 4), "compare?data=loan&experiment=id"),
    "numbers": Lesson(growing.build_numeric_and_missing_lesson, ("threshold", 5), "grow?data=watermelon-missing"),
    "overfitting": Lesson(pruning.build_overfitting_lesson, ("errors", 6), "prune?data=points"),
    "pruning": Lesson(pruning.build_pruning_lesson, ("pruning", 7), "prune?data=loan&alpha=8"),
    "cart": Lesson(cart_and_forests.build_cart_lesson, ("gini", 8), "prune?data=noisy-wave&holdout=0"),
    "forest": Lesson(
        cart_and_forests.build_forest_lesson, ("forest", 9), "forest?data=points&shape=diagonal&noise=0.05&view=plane"
    ),
}


def format_lesson_title(name: str) -> str:
    return f"{list(LESSONS).index(name) + 1} · {t(f'lesson.{name}')}"


def build_lesson_scene(sample_directory: Path, name: str, has_app: bool = True) -> str:
    """Return the lesson `name` as JSON: its title, steps, exercise, UI labels and [label, URL] links.

    Unless `has_app`, links to the app's pages are omitted.
    """
    lesson, names = LESSONS[name], list(LESSONS)
    topic, number = lesson.exercise
    links = [
        [t("course.next_lesson", title=format_lesson_title(next_name)), f"?lesson={next_name}"]
        for next_name in names[names.index(name) + 1 :][:1]
    ]
    if has_app:
        links.append([t("course.full_page"), lesson.page_url])
        links.append([t("course.more_exercises"), f"practice?exercise={topic}&number={number + 1}"])
    return to_json(
        {
            "title": format_lesson_title(name),
            "steps": [_serialize_step(step, has_app) for step in lesson.build_steps(SampleLoader(sample_directory))],
            "exercise": serialize_exercise(topic, number),
            "links": [*links, [t("course.all_lessons"), ""]],
            "words": translate_labels("course", _LABEL_CODES),
        }
    )


def _serialize_step(step: Step, has_app: bool) -> dict[str, Any]:
    """Return `step` as a dict for the viewer, with messages and formulas as HTML. It has links only if `has_app`."""
    parts = ("ask", "answer", "remember")
    return {part: Text(f"step.{step.code}_{part}", **step.params).render(escape) for part in parts} | {
        "picture": step.picture,
        "options": step.options,
        "right": step.correct_index,
        "formulas": "".join(map(render_block, step.formulas)) + _render_symbol_note(step),
        "links": [[t(key), url] for key, url in step.links.items() if has_app],
    }


def _render_symbol_note(step: Step) -> str:
    """Return HTML that defines the symbols in the formulas of `step`, or "" if the catalogue has no such entry."""
    key = f"step.{step.code}_symbols"
    return f"<small>{Text(key, **step.params).render(escape)}</small>" if key in load_catalogue(get_language()) else ""


def build_site_files(sample_directory: Path, progress: Progress = None) -> dict[str, str]:
    """Return the static course's HTML by relative path: a root index, and each language's index and lessons."""
    files = {}
    for lang in LANGUAGES:
        with use_language(lang):
            files[f"{lang}/index.html"] = _render_index_page(lang, "..")
            files.setdefault("index.html", _render_index_page(lang, "."))
    for lang, name in iterate_with_progress(list(product(LANGUAGES, LESSONS)), progress):
        with use_language(lang):
            header = f'<a href="index.html">{t("course.all_lessons")}</a><p class="note"></p>'
            header += _render_language_links(lang, "..", name)
            scene = build_lesson_scene(sample_directory, name, has_app=False)
            files[f"{lang}/{name}.html"] = render_viewer_page(format_lesson_title(name), header, "lesson", scene)
    return files


def build_site_zip(sample_directory: Path, progress: Progress = None) -> bytes:
    """Return the files of `build_site_files` as a ZIP archive, under the directory "course/"."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in build_site_files(sample_directory, progress).items():
            archive.writestr(f"course/{path}", text)
    return content.getvalue()


def _render_index_page(lang: str, root_url: str) -> str:
    """Return the table of contents. `root_url` is the site's root relative to the page."""
    lessons = "".join(
        f'<a href="{root_url}/{lang}/{name}.html">{format_lesson_title(name)}</a> {t(f"about.{name}")}<br>'
        for name in LESSONS
    )
    language_links = _render_language_links(lang, root_url, "index")
    body = f"<h1>{t('frame.name')}</h1>{language_links}<p>{t('start.about')}</p><p>{lessons}</p>"
    return render_html_page(
        t("frame.name"), assets.read_asset("viewer/web/standalone.css"), f'<main class="contents">{body}</main>'
    )


def _render_language_links(current_language: str, root_url: str, name: str) -> str:
    """Return links to the page `name` in every other language."""
    return " ".join(
        f'<a href="{root_url}/{lang}/{name}.html">{language_name}</a>'
        for lang, language_name in LANGUAGES.items()
        if lang != current_language
    )
