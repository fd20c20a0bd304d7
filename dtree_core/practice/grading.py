"""Grade one student's answers to one exercise of a homework set, against the answer key."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from dtree_core.arrays import TIE_TOLERANCE
from dtree_core.data.dataset import Dataset
from dtree_core.errors import DataError
from dtree_core.model.splits import NO_BRANCH
from dtree_core.numbers import parse_number

from .checking import TreeCheck, check_tree
from .exercise import ChoicePart, Exercise, NumberPart, Option, Part, Story
from .homework import AnswerKey, KeyEntry, Localization
from .student_tree import StudentNode, TableMatcher, normalize_text
from .tree_parsing import parse_tree

MAX_ANSWER_LENGTH = 100
"""In characters, for every answer but a tree."""

_TEACHER_MARKS = {"1": True, "✓": True, "√": True, "对": True, "0": False, "✗": False, "×": False, "错": False}
_NUMBER_AFFIXES = re.compile(r"(?i)^(?:<=|[≈=≤~约])\s*|\s*(?:bits?|比特)$")
_DATE = re.compile(r"(?i)\d+月\d+日|\d+[-/]\d+[-/]\d+.*|\d+-[a-z]{3}|[a-z]{3}-\d+")
_ANSWER_ROUNDING, _TOLERANCE_ROUNDING = 0.0005 + TIE_TOLERANCE, 0.00005 + TIE_TOLERANCE
"""The key has answers to three decimals, and tolerances to four."""
_TREE_MISTAKES = {
    "stopped_early": "tree_stop",
    "did_not_stop": "tree_stop",
    "wrong_majority": "tree_leaf",
    "unknown_class": "tree_leaf",
    "missing_branch": "tree_branch",
    "unknown_branch": "tree_branch",
    "empty_branch": "tree_branch",
}


@dataclass(frozen=True)
class Grade:
    """The result for one cell. A wrong answer has a `mistake`, and an answer that is not graded has a `problem`."""

    is_right: bool | None
    mistake: str = ""  # the code of a slip if `is_slip`, and otherwise of the kind of wrong answer
    is_slip: bool = False
    problem: str = ""
    given: str | Option = ""  # the answer as it was parsed
    tree_check: TreeCheck | None = None
    error: DataError | None = None  # why a tree could not be read
    key_answer: str = ""  # set if the answer is wrong by a key entry that the seed does not reproduce


@dataclass(frozen=True, eq=False)
class ExerciseGrader:
    """Grades by the regenerated exercise if `is_reproduced`, and otherwise by the key's entries alone."""

    key: AnswerKey
    entries: Mapping[int, KeyEntry]  # by part number
    versions: Mapping[Localization, Exercise]  # the UI language first; the numbers are the same in all
    is_reproduced: bool = True

    @property
    def exercise(self) -> Exercise:
        """The regenerated exercise in the UI language."""
        return next(iter(self.versions.values()))

    def find_mismatches(self) -> Iterator[tuple[int, KeyEntry]]:
        """Yield the part number and the entry of each stored answer that the regenerated exercise does not have."""
        parts = self.versions[self.key.localization].parts
        for number, entry in sorted(self.entries.items()):
            if not (1 <= number <= len(parts) and self._is_entry_reproduced(parts[number - 1], entry)):
                yield number, entry

    def grade_answer(self, part_number: int, text: str) -> Grade:
        """Grade the cell `text` for `part_number`, which counts from 1 and is 0 for a whole tree.

        A blank, overlong or unparsable answer gives a `Grade` with a `problem`, and `is_right` None.
        """
        if not text:
            return Grade(None, problem="blank")
        if not part_number:
            return self._grade_tree(text)
        if len(text) > MAX_ANSWER_LENGTH:
            return Grade(None, problem="too_long")
        part = self.exercise.parts[part_number - 1]
        entry = None if self.is_reproduced else self.entries.get(part_number)
        if isinstance(part, NumberPart):
            grade = _grade_number(part, _NUMBER_AFFIXES.sub("", text.rstrip("。")), entry)
        else:
            grade = self._grade_stored_choice(part, text, entry) if entry else self._grade_choice(part_number, text)
        return grade or Grade(None, problem="date" if _DATE.fullmatch(text) else "unreadable", given=text)

    def _is_entry_reproduced(self, part: Part, entry: KeyEntry) -> bool:
        """Return whether `entry` has the answer and any tolerance of `part`, up to the key's rounding.

        Raise DataError if the answer of `entry` is blank, or is not a number where `part` needs one.
        """
        if not entry.answer:
            raise DataError("key_answer", row=entry.row_number)
        if isinstance(part, NumberPart):
            answer, tolerance = _parse_entry(entry, part)
            return (
                abs(answer - part.answer) <= _ANSWER_ROUNDING and abs(tolerance - part.tolerance) <= _TOLERANCE_ROUNDING
            )
        if part.code == "node":
            return _parse_node_answer(entry.answer, self.key.localization) == part.answer
        return _normalize_choice(entry.answer) in _list_spellings(part.answer, list(self.versions))

    def _grade_choice(self, part_number: int, text: str) -> Grade | None:
        """Grade `text` against the regenerated part. Return None if it spells no option in any language."""
        for exercise in self.versions.values():
            part, reader_part = exercise.parts[part_number - 1], self.exercise.parts[part_number - 1]
            assert isinstance(part, ChoicePart)
            assert isinstance(reader_part, ChoicePart)
            for option, reader_option in zip(part.options, reader_part.options, strict=True):
                if _normalize_choice(text) in _list_spellings(option, list(self.versions)):
                    marking = reader_part.mark(reader_option)
                    return _build_grade(marking.is_right, marking.slips, reader_option.kind, reader_option)
        return None

    def _grade_stored_choice(self, part: ChoicePart, text: str, entry: KeyEntry) -> Grade | None:
        """Grade `text` against the key's `entry`, in any language. Return None if it spells no known option."""
        given, stored = _normalize_choice(text), _normalize_choice(entry.answer)
        synonym_sets = list(_list_synonym_sets(part, list(self.versions)))
        if given == stored or any({given, stored} <= synonyms for synonyms in synonym_sets):
            return Grade(True)
        if any(given in synonyms for synonyms in synonym_sets):
            return Grade(False, part.answer.kind, key_answer=entry.answer)
        return None

    def _grade_tree(self, text: str) -> Grade:
        """Grade a pasted tree in any language, or accept a teacher's mark such as "1" or "✗" as the grade.

        A tree that cannot be parsed gives the problem "unreadable_tree".
        """
        if text in _TEACHER_MARKS:
            return Grade(True) if _TEACHER_MARKS[text] else Grade(False, "tree_by_teacher")
        errors = []
        for localization, exercise in self.versions.items():
            try:
                if self.is_reproduced:
                    check = check_tree(exercise.tree.data, text)
                    mistake = "" if check.is_right else _TREE_MISTAKES.get(str(check.difference), "tree_split")
                    return Grade(check.is_right, mistake, tree_check=check)
                if localization is self.key.localization:
                    return self._grade_stored_tree(text)
            except DataError as error:
                errors.append(error)
        return Grade(None, problem="unreadable_tree", error=errors[0])

    def _grade_stored_tree(self, text: str) -> Grade:
        """Compare with the key's rows, which give each node's path and its feature or class, depth first."""
        localization = self.key.localization
        entries = [entry for _, entry in sorted(self.entries.items())]
        answers = [_parse_node_answer(entry.answer, localization) for entry in entries]
        story = max(localization.stories, key=lambda story: sum(answer.text in story.features for answer in answers))
        root = parse_tree(text, TableMatcher(_build_story_table(story)))[0]
        for entry, answer in zip(entries, answers, strict=True):
            node = _find_node(root, entry, localization)
            if node is None:
                return Grade(False, "tree_branch", key_answer=f"{entry.prompt} {entry.answer}")
            label = story.classes[int(node.prediction[0])] if node.prediction else node.label
            if Option("feature" if node.branches else "class", label) != answer:
                is_same_kind = bool(node.branches) == (answer.kind == "feature")
                mistake = "tree_stop" if not is_same_kind else "tree_split" if node.branches else "tree_leaf"
                return Grade(False, mistake, key_answer=f"{entry.prompt} {entry.answer}")
        return Grade(True)


def build_graders(key: AnswerKey, variant: int, localizations: Sequence[Localization]) -> dict[int, ExerciseGrader]:
    """Regenerate one variant, and return a grader for each exercise number.

    An exercise that differs from `key` is graded by the key's entries. If most differ, all that have entries are.
    """
    versions: dict[int, dict[Localization, Exercise]] = {}
    for localization in localizations:
        for number, _, exercise in key.homework.generate_exercises(variant, localization.stories):
            versions.setdefault(number, {})[localization] = exercise
    graders = {
        number: ExerciseGrader(key, key.entries.get((variant, number), {}), versions[number]) for number in versions
    }
    mismatched = {number for number, grader in graders.items() if any(grader.find_mismatches())}
    # If most exercises differ, the random streams do, and an exercise with the same answer has it by chance.
    if 2 * len(mismatched) > len(graders):
        mismatched = {number for number, grader in graders.items() if grader.entries}
    return {number: replace(grader, is_reproduced=number not in mismatched) for number, grader in graders.items()}


def _grade_number(part: NumberPart, text: str, entry: KeyEntry | None) -> Grade | None:
    """Grade `text`, or return None if it is not a number. `entry`, if given, overrides the answer of `part`.

    A threshold that differs from that of `entry` is left ungraded.
    """
    try:
        value = parse_number(text)
    except DataError:
        return None
    if entry is None:
        marking = part.mark(text)
        return _build_grade(marking.is_right, marking.slips, "threshold" if part.interval else "number", text)
    answer, tolerance = _parse_entry(entry, part)
    if part.interval:  # The key has one threshold, and not the interval of equally good ones.
        return Grade(True) if abs(value - answer) <= _ANSWER_ROUNDING else Grade(None, problem="unknown_interval")
    is_right = replace(part, answer=answer, tolerance=tolerance + _ANSWER_ROUNDING, slips=()).mark(text).is_right
    return Grade(True) if is_right else Grade(False, "number", key_answer=entry.answer)


def _build_grade(is_right: bool, slips: tuple[str, ...], kind: str, given: str | Option) -> Grade:
    """Build a `Grade`. A wrong answer's `mistake` is the first of `slips`, or `kind` if there are none."""
    return Grade(True) if is_right else Grade(False, slips[0] if slips else kind, bool(slips), given=given)


def _parse_entry(entry: KeyEntry, part: NumberPart) -> tuple[float, float]:
    """Return the stored answer and tolerance, by default that of `part`. Raise DataError if either is not a number."""
    try:
        return parse_number(entry.answer), parse_number(entry.tolerance) if entry.tolerance else part.tolerance
    except DataError:
        raise DataError("key_answer", row=entry.row_number) from None


def _parse_node_answer(text: str, localization: Localization) -> Option:
    """Parse "Split on x" or "A leaf: y". Any other text is taken for a bare feature or class."""
    for kind in ("feature", "class"):
        prefix, _, suffix = localization.catalogue[f"part.as_{kind}"].partition("{text}")
        if text.startswith(prefix) and text.endswith(suffix):
            return Option(kind, text.removeprefix(prefix).removesuffix(suffix))
    return Option("feature" if any(text in story.features for story in localization.stories) else "class", text)


def _find_node(root: StudentNode, entry: KeyEntry, localization: Localization) -> StudentNode | None:
    """Return the node at the path in `entry.prompt`, such as "wind = calm › energy = low", or None if it is absent."""
    suffix = localization.catalogue["part.node"].rpartition("</b>")[2]
    node = root
    for condition in entry.prompt.removesuffix(suffix).split(" › "):
        if " = " in condition:
            if (index := node.find_branch(condition.partition(" = ")[2])) == NO_BRANCH:
                return None
            node = node.branches[index].child
    return node


def _build_story_table(story: Story) -> Dataset:
    """Build a table that has every feature, value and class of `story`, to match pasted names against."""
    columns = {**story.features, story.target: story.classes}
    row_count = max(map(len, columns.values()))
    return Dataset.from_frame(
        pd.DataFrame({name: (values * row_count)[:row_count] for name, values in columns.items()})
    )


def _list_synonym_sets(part: ChoicePart, localizations: Sequence[Localization]) -> Iterator[set[str]]:
    """Yield the spellings, in every language, of each option that a part of this kind has in any story."""
    if part.answer.kind == "decision":
        yield from (_list_spellings(option, localizations) for option in part.options)
        return
    for stories in zip(*(localization.stories for localization in localizations), strict=True):
        names = (story.features if part.answer.kind == "feature" else story.classes for story in stories)
        yield from (set(map(_normalize_choice, translations)) for translations in zip(*names, strict=True))


def _list_spellings(option: Option, localizations: Sequence[Localization]) -> set[str]:
    """Return the normalized spellings of `option`: its text or, for a decision, its synonyms in all `localizations`."""
    if option.kind != "decision":
        return {_normalize_choice(option.text)}
    lists = (localization.catalogue[f"marks.words_{option.text}"] for localization in localizations)
    return {_normalize_choice(word) for words in lists for word in words.split("|")}


def _normalize_choice(text: str) -> str:
    """Apply `normalize_text` and strip trailing full stops and exclamation marks."""
    return normalize_text(text).rstrip("。.!")
