"""Exercises that can be worked by hand, and the marking of answers."""

from .exercise import LEVELS, ChoicePart, Exercise, Marking, NumberPart, Option, Part, Story
from .generator import MAX_FEATURE_COUNT, MAX_ROW_COUNT, TOPICS, is_solvable_by_hand, make_exercise

__all__ = [
    "LEVELS",
    "MAX_FEATURE_COUNT",
    "MAX_ROW_COUNT",
    "TOPICS",
    "ChoicePart",
    "Exercise",
    "Marking",
    "NumberPart",
    "Option",
    "Part",
    "Story",
    "is_solvable_by_hand",
    "make_exercise",
]
