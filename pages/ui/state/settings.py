"""Settings: the samples that supply their defaults, their URL codecs, and those that all pages share.

Columns, classes and values are stored by index, so that a setting survives a change of language.
"""

import json
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from enum import IntEnum
from functools import wraps
from pathlib import Path
from typing import Any, Literal

from dtree_core.course.lessons import LESSONS
from dtree_core.criteria import CRITERIA, GINI, get_split_criteria
from dtree_core.data.synthetic import SHAPES
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM
from dtree_core.io.options import FILE_OPTION_TYPES
from dtree_core.pruning.methods import METHODS, REVIEW_METHODS
from dtree_core.render.catalogue import LANGUAGES

from .session import get_session

SAMPLE_DIRECTORY = Path(__file__).resolve().parents[3] / "datasets"


@dataclass(frozen=True)
class Sample:
    """A sample dataset's entry in datasets/catalogue.toml."""

    source: str
    licence: str
    descriptions: Mapping[str, Mapping[str, str]]  # "title" and "teaches", by language code
    file: str | None = None  # None for the generated points
    task: Literal["classes", "numbers"] | None = None
    held_out: list[int] | None = None  # 1-based row numbers
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def description(self) -> Mapping[str, str]:
        """The "title" and "teaches" texts in the session's language, with English for any that is not translated."""
        return {**self.descriptions["en"], **self.descriptions.get(get_session().language, {})}

    @property
    def file_name(self) -> str | None:
        """The name of the sample's file in the session's language, or None for the generated points."""
        return self.file and self.file.format(lang=get_session().language)


def _parse_sample(entry: Mapping[str, Any]) -> Sample:
    """Build a `Sample` from a catalogue `entry`. Each key that is not a field of `Sample` is a language code."""
    field_names = {sample_field.name for sample_field in fields(Sample)}
    return Sample(
        descriptions={key: value for key, value in entry.items() if key not in field_names},
        **{key: value for key, value in entry.items() if key in field_names},
    )


SAMPLES = {
    code: _parse_sample(entry)
    for code, entry in tomllib.loads((SAMPLE_DIRECTORY / "catalogue.toml").read_text("utf-8")).items()
}


_MAX_INTEGER = 2**31 - 1

REGISTRY: dict[str, Setting[Any]] = {}


class Scope(IntEnum):
    """What a setting's value depends on. A change of one scope resets the settings of that scope and higher ones."""

    NOTHING = 0
    TABLE = 1
    TARGET = 2
    TREE = 3


@dataclass(frozen=True)
class Codec[Value]:
    """Converts a setting's value from and to its query parameter's text."""

    read: Callable[[str], Value]  # raises ValueError for invalid text
    write: Callable[[Any], str] = str
    choices: Sequence[Any] = ()
    minimum: float = 0
    maximum: float = _MAX_INTEGER


@dataclass(frozen=True)
class Setting[Value]:
    """One user choice, stored in the session independently of page and language. `name` is its query parameter."""

    name: str
    base_default: Value
    codec: Codec[Value]
    page: str | None = None  # the only page whose URL includes it; None for all pages
    scope: Scope = Scope.NOTHING
    invalidates: Scope | None = Scope.TREE  # ignored unless `page` is None
    is_published: Callable[[], bool] = lambda: True  # whether the URL may include it now
    is_private: bool = False  # whether "Forget my work" resets it

    def __post_init__(self) -> None:
        """Register this setting in `REGISTRY` under its name."""
        REGISTRY[self.name] = self

    @property
    def default(self) -> Value:
        """The selected sample's value for this setting if it has one, and otherwise `base_default`."""
        sample = SAMPLES.get(get_setting_values().get("data", REGISTRY["data"].base_default))
        value: Any = sample.settings.get(self.name, self.base_default) if sample else self.base_default
        return tuple(value) if isinstance(value, list) else value  # type: ignore[return-value]

    def get(self) -> Value:
        """Return the session's stored value, or `default` if there is none."""
        value: Value = get_setting_values().get(self.name, self.default)
        return value

    def put(self, value: Value) -> None:
        """Store `value`. If that changes a shared setting, first clear the scope that it invalidates."""
        if self.page is None and self.invalidates and value != self.get():
            clear_scope(self.invalidates)
        get_setting_values()[self.name] = value

    def reset(self) -> None:
        """Store the current `default` with `put`, which may clear the scope that this setting invalidates."""
        self.put(self.default)

    @property
    def is_default(self) -> bool:
        return bool(self.get() == self.default)


@dataclass(frozen=True)
class _RunCache:
    """The settings and memoized results of one page run, which reads them hundreds of times.

    It avoids `st.session_state`, whose lookups are slow.
    """

    values: dict[str, Any]
    results: dict[object, Any]


_run_cache: ContextVar[_RunCache | None] = ContextVar("run_cache", default=None)


@contextmanager
def cache_page_run() -> Iterator[None]:
    """Mark the block as a page run, within which `memoize_per_run` reuses results."""
    token = _run_cache.set(_RunCache(get_setting_values(), {}))
    try:
        yield
    finally:
        _run_cache.reset(token)


def memoize_per_run[Value](compute: Callable[[], Value]) -> Callable[[], Value]:
    """Memoize `compute`, a function of the settings, for one page run.

    Callbacks change the settings and run before the page, so their calls are not memoized.
    A setting that changes during the run does not invalidate the result.
    """

    @wraps(compute)
    def get_or_compute() -> Value:
        if not (run_cache := _run_cache.get()):
            return compute()
        if compute not in run_cache.results:
            run_cache.results[compute] = compute()
        result: Value = run_cache.results[compute]
        return result

    return get_or_compute


def get_setting_values() -> dict[str, Any]:
    """Return the session's mutable dictionary of explicitly set values, by setting name."""
    run_cache = _run_cache.get()
    return run_cache.values if run_cache else get_session().settings


def select_scope_values(scope: Scope) -> dict[str, Any]:
    """Return the set values that a change of `scope` invalidates, by setting name."""
    return {name: value for name, value in get_setting_values().items() if REGISTRY[name].scope >= scope}


def clear_scope(scope: Scope) -> None:
    """Reset the settings that a change of `scope` invalidates."""
    for name in select_scope_values(scope):
        del get_setting_values()[name]


def make_choice_codec(*choices: str) -> Codec[Any]:
    return Codec(lambda text: choices[choices.index(text)], choices=choices)


def _make_bounded_codec(number_type: Callable[[str], float], minimum: float, maximum: float) -> Codec[Any]:
    """Return a codec for numbers from `minimum` to `maximum` inclusive."""

    def read(text: str) -> float:
        if not minimum <= (value := number_type(text)) <= maximum:
            raise ValueError(text)
        return value

    return Codec(read, _format_number, minimum=minimum, maximum=maximum)


def _format_number(value: float) -> str:
    """Return the shortest text that parses to exactly `value`, so that a reload changes no setting."""
    return repr(float(value)).removesuffix(".0")


def make_integer_codec(minimum: int = 0, maximum: int = _MAX_INTEGER) -> Codec[Any]:
    return _make_bounded_codec(int, minimum, maximum)


def make_float_codec(minimum: float = 0, maximum: float = 1e300) -> Codec[Any]:
    return _make_bounded_codec(float, minimum, maximum)


def make_sequence_codec(item: Codec[Any], separator: str = "_") -> Codec[Any]:
    """Return a codec for a tuple of any length, joined by `separator`. The empty tuple is written as "none"."""
    return Codec(
        lambda text: tuple(map(item.read, text.split(separator))) if text != "none" else (),
        lambda values: separator.join(map(item.write, values)) or "none",
    )


def make_tuple_codec(*codecs: Codec[Any]) -> Codec[Any]:
    """Return a codec for a tuple with one element for each of `codecs`, joined by "*"."""
    return Codec(
        lambda text: tuple(codec.read(part) for codec, part in zip(codecs, text.split("*"), strict=True)),
        lambda values: "*".join(codec.write(value) for codec, value in zip(codecs, values, strict=True)),
    )


def make_optional_codec(codec: Codec[Any]) -> Codec[Any]:
    """Return `codec` extended to None, which is written as the empty string."""
    return Codec(
        lambda text: codec.read(text) if text else None, lambda value: "" if value is None else codec.write(value)
    )


BOOLEAN_CODEC: Codec[bool] = Codec(lambda text: bool(["0", "1"].index(text)), lambda value: str(int(value)))
TEXT_CODEC: Codec[Any] = Codec(lambda text: text[:2000])
POSITIONS_CODEC = make_sequence_codec(make_integer_codec())
BRANCH_PATH_CODEC = make_sequence_codec(make_integer_codec(), ".")
FINITE_FLOAT_CODEC: Codec[float] = Codec(make_float_codec(-sys.float_info.max, sys.float_info.max).read, repr)


UPLOAD = "upload"
TABLE, TARGET, TREE = Scope.TABLE, Scope.TARGET, Scope.TREE

Positions = tuple[int, ...]
Edit = tuple[Positions, int | None, float | None, int | None]
"""A node's branch path, and its split's column index, threshold and category index. A None column makes it a leaf."""

LANG: Setting[str | None] = Setting("lang", None, make_choice_codec(*LANGUAGES), invalidates=None)
LESSON: Setting[str | None] = Setting("lesson", None, make_choice_codec(*LESSONS), "start")
LESSON_STEP: Setting[int] = Setting("at", 0, make_integer_codec(), "start")

# The data
DATA: Setting[str] = Setting("data", "loan", make_choice_codec(*SAMPLES, UPLOAD), invalidates=TABLE)
PRESENT: Setting[bool] = Setting("present", False, BOOLEAN_CODEC, invalidates=None)
PAGE_WITH_ROWS: Setting[bool] = Setting("with_rows", True, BOOLEAN_CODEC, invalidates=None)
SHAPE: Setting[str] = Setting("shape", "wave", make_choice_codec(*SHAPES), invalidates=TARGET)
SIZE: Setting[int] = Setting("size", 400, make_integer_codec(20, 5000), invalidates=TARGET)
NOISE: Setting[float] = Setting("noise", 0.15, make_float_codec(0, 0.5), invalidates=TARGET)
KINDS: Setting[tuple[tuple[int, str], ...]] = Setting(
    "kinds",
    (),
    make_sequence_codec(make_tuple_codec(make_integer_codec(), make_choice_codec("number", "category", "date"))),
    scope=TABLE,
)
BINS: Setting[tuple[tuple[int, int], ...]] = Setting(
    "bins", (), make_sequence_codec(make_tuple_codec(make_integer_codec(), make_integer_codec(2))), scope=TABLE
)
TARGETS: Setting[Positions | None] = Setting("targets", None, POSITIONS_CODEC, scope=TABLE, invalidates=TARGET)
TASK: Setting[str | None] = Setting("task", None, make_choice_codec("classes", "numbers"), scope=TARGET)
FEATURES: Setting[Positions | None] = Setting("features", None, POSITIONS_CODEC, scope=TABLE)
HOLD_OUT: Setting[int | None] = Setting("holdout", None, make_integer_codec(0, 50), scope=TABLE)
EDITED: Setting[bool] = Setting("edited", False, BOOLEAN_CODEC, scope=TABLE)
TEST_FILE: Setting[bool] = Setting("test", False, BOOLEAN_CODEC, scope=TABLE)
SEED: Setting[int] = Setting("seed", 0, make_integer_codec())

# Growing. The options have the names that `dt.grow` gives them.
ALGORITHM: Setting[str] = Setting("algorithm", "id3", make_choice_codec(*OPTIONS_BY_ALGORITHM))
CRITERION: Setting[str] = Setting("criterion", GINI.name, make_choice_codec(*get_split_criteria(for_regression=False)))
CATEGORIES: Setting[str] = Setting("categories", "one", make_choice_codec("one", "subset"))
SPLITTER: Setting[str] = Setting("splitter", "best", make_choice_codec("best", "random"))
MAX_FEATURES: Setting[str] = Setting("max_features", "all", TEXT_CODEC, scope=TABLE)
EMPTY_BRANCHES: Setting[bool] = Setting("empty_branches", False, BOOLEAN_CODEC, scope=TABLE)
FRACTIONAL_ROWS: Setting[str] = Setting(
    "fractional_rows", "bounded", make_choice_codec("bounded", "textbook"), scope=TABLE
)
PREFER: Setting[Positions] = Setting("prefer", (), POSITIONS_CODEC, scope=TABLE)
CLASS_WEIGHT: Setting[str] = Setting(
    "class_weight", "equal", make_choice_codec("equal", "balanced", "given"), scope=TARGET
)
CUSTOM_CLASS_WEIGHTS: Setting[tuple[float, ...]] = Setting(
    "weights", (), make_sequence_codec(make_float_codec()), scope=TARGET
)
SAMPLE_WEIGHT: Setting[int | None] = Setting("sample_weight", None, make_integer_codec(), scope=TABLE)
STOPPING_CRITERIA: tuple[Setting[float | None], ...] = (
    Setting("epsilon", None, make_float_codec()),
    Setting("max_depth", None, make_integer_codec()),
    Setting("min_samples_leaf", None, make_integer_codec(1)),
    Setting("min_cases", None, make_integer_codec(1)),
    Setting("min_samples_split", None, make_integer_codec(2)),
    Setting("max_leaf_nodes", None, make_integer_codec(1)),
    Setting("min_weight_fraction_leaf", None, make_float_codec(0, 0.5)),
    Setting("min_impurity_split", None, make_float_codec()),
    Setting("min_impurity_decrease", None, make_float_codec()),
)
EDITS: Setting[tuple[Edit, ...]] = Setting(
    "edits",
    (),
    make_sequence_codec(
        make_tuple_codec(
            BRANCH_PATH_CODEC,
            make_optional_codec(make_integer_codec()),
            make_optional_codec(FINITE_FLOAT_CODEC),
            make_optional_codec(make_integer_codec()),
        )
    ),
    scope=TARGET,
)
FINISH: Setting[bool] = Setting("finish", False, BOOLEAN_CODEC, scope=TARGET)


# Pruning, which also applies on Predict
METHOD: Setting[str | None] = Setting("method", None, make_choice_codec(*METHODS), None, TABLE)
COST: Setting[str | None] = Setting("cost", None, make_choice_codec(*CRITERIA))
ALPHA: Setting[float] = Setting("alpha", 0.0, make_float_codec(), scope=TARGET, invalidates=None)
APPLIED_DECISION_COUNT: Setting[int | None] = Setting(
    "judged", None, make_integer_codec(), scope=TREE, invalidates=None
)
PRUNING_PARAMETERS: dict[str, Setting[Any]] = {
    parameter.name: Setting(
        parameter.name,
        parameter.default,
        BOOLEAN_CODEC if parameter.is_boolean else make_float_codec(parameter.minimum, parameter.maximum),
    )
    for method in REVIEW_METHODS.values()
    for parameter in method.parameters
}
FOLDS: Setting[int] = Setting("folds", 10, make_integer_codec(2, 20))


def _parse_read_options(text: str) -> dict[str, Any]:
    """Parse the JSON `text`. Raise `ValueError` if it is too long or nested, or an option's name or type is wrong."""
    options = json.loads(text[:10_000] if text.count("[") + text.count("{") < len(FILE_OPTION_TYPES) * 10 else "")
    if not (
        isinstance(options, dict) and all(type(value) is FILE_OPTION_TYPES.get(name) for name, value in options.items())
    ):
        raise ValueError(text)
    return options


def _serialize_read_options(options: dict[str, Any]) -> str:
    return json.dumps(options, ensure_ascii=False, separators=(",", ":"))


FILE_FINGERPRINT: Setting[str | None] = Setting("file", None, TEXT_CODEC, scope=Scope.TABLE, invalidates=None)
READ_OPTIONS: Setting[dict[str, Any]] = Setting(
    "read", {}, Codec(_parse_read_options, _serialize_read_options), scope=Scope.TABLE
)
