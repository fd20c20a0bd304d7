"""Choose the default role of each column: excluded from the features, or a candidate for the target.

A column that nearly identifies a row is excluded, because it would win every split and predict nothing.
"""

import re
from collections.abc import Collection, Mapping
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from dtree_core.data.cells import normalize_name, normalize_unicode

_MAX_CATEGORY_COUNT, _HIGH_CARDINALITY = 100, 10
_ID_NAME = re.compile(
    r"(?i:id|no\.?|nr\.?|#|index|row|unnamed: 0|.*[^a-z]id|id[^a-z].*"
    r"|(?:row|serial|code|.* code|roll|s[lr]?\.?|order|invoice|account|card|phone|student|customer|client|member"
    r"|employee|patient|user|policy|reference|transaction)[ _]?(?:no\.?|number)|.*[ _]no\.?"
    r"|(?:uu|user|customer|client|passenger|patient|student|person|employee|row|record|order)id|(?:row)?names?)"
    r"|.*[a-z](?:Id|ID)|.*(?:(?<![信符])[号號]|号码|號碼|编码|編碼|姓名|用户名|昵称)"
)
_NAME_AFFIXES = re.compile(r"^\d+[、.] ?|(?: ?\([^()]*+\))?[:?]?$")
"""A question's number before a name, and a remark or a colon after it, as in `1、学号（必填）：`."""
_SUBMISSION_TIME_NAME = re.compile(
    r"(?:提交|填写|开始|结束|完成)(?:答卷|答题|问卷)时间|提交时间|时间戳记|submi(?:t|ssion) (?:time|date)|submitted at",
    re.IGNORECASE,
)
_FORM_METADATA_NAMES = {"所用时间", "答题时长", "来源", "来源详情", "来自IP", "总分"}
"""The columns that 问卷星 and 腾讯问卷 export beside the submission time."""
_REMARK_NAME = re.compile(r"建议|意见|备注|留言|\b(?:comment|remark|note|feedback|suggestion)s?\b", re.IGNORECASE)
_NUMBERED_LABEL = re.compile(r"\D*(\d{1,15})")
_MIN_ID_ROW_COUNT = 3
_MIN_UNIQUE_TEXT_ROW_COUNT = 8
"""In a smaller table, all texts may differ by chance."""
_MIN_DISTINCT_ID_FRACTION = 2 / 3
_MIN_SINGLETON_COUNT = 3

_TARGET_NAME = re.compile(r"target|(class)?label|outcome|survived|churn|diagnosis|标签|目标|標籤")
"""Names that a feature hardly ever has."""
_CLASS_NAME = re.compile(r"class(name|ification)?|species|response|y|类别|分类|類別")
"""Names of a target in the first or last column. Elsewhere, `class` may be a ticket's and `y` a coordinate."""
_OUTCOME_NAME = re.compile(
    r".*(result|status|type|category|grade|quality|price|income|salary|score|default|attrition|exited|charges"
    r"|survival|decision|结果|等级|价格|成绩)|是否.*"
)
"""Names that make a column a candidate for the target."""
_MAX_ALTERNATIVE_COUNT, _MAX_SPARSE_CLASS_COUNT, _BINARY_SAMPLE_ROW_COUNT = 3, 3, 1_000
_MAX_LOOKUP_TABLE_ROW_COUNT = 30
"""A small table may have a different class in each row, as one that identifies animals does."""


class ExclusionReason(Enum):
    """Why a column is not a feature by default."""

    EMPTY = auto()
    ID = auto()
    ROW_NUMBER = auto()
    HIGH_CARDINALITY = auto()
    FORM_METADATA = auto()
    FREE_TEXT = auto()
    DECLARED = auto()


class Exclusion(NamedTuple):
    """The reason for excluding a column. The other fields are set only for `HIGH_CARDINALITY`."""

    reason: ExclusionReason
    distinct_count: int = 0
    row_count: int = 0  # Rows that are not missing.
    is_all_distinct: bool = False  # Most rows have a value, and no value repeats.


class TargetEvidence(NamedTuple):
    """The signs that a column is the target, strongest first. Columns are ranked by comparing these tuples.

    "First" and "last" are among the candidates, which omit ids, dates and sparse columns, unless stated otherwise.
    """

    is_declared: bool
    has_target_name: bool
    is_last_with_class_or_outcome_name: bool
    is_first_with_class_name: bool
    is_last_non_empty_column: bool  # Among all columns.
    has_class_name: bool
    is_last: bool
    has_outcome_name: bool
    is_first: bool
    is_binary: bool


class TargetRanking(NamedTuple):
    """`names` has the default target and then a few alternatives. If `is_ambiguous`, there is an alternative."""

    names: tuple[str, ...]
    is_declared: bool
    is_ambiguous: bool


def is_id_name(name: str) -> bool:
    """Return whether `name` is typical of an id column, such as `PassengerId` or `学号`."""
    return _ID_NAME.fullmatch(_NAME_AFFIXES.sub("", normalize_unicode(name))) is not None


def find_exclusions(frame: pd.DataFrame, unnamed_columns: Collection[str] = ()) -> dict[str, Exclusion]:
    """Return the columns that are not features by default. `unnamed_columns` have an empty cell in the header."""
    first_name = next((name for name in frame.columns if frame[name].notna().any()), None)
    submission_times = {
        name for name in frame.columns if _SUBMISSION_TIME_NAME.fullmatch(name) and frame[name].dtype.kind == "M"
    }
    is_survey = bool(submission_times)
    exclusions = {}
    for name in frame.columns:
        column = frame[name]
        exclusion = _find_exclusion(name, column, is_first=name == first_name, is_unnamed=name in unnamed_columns)
        if not exclusion or exclusion.reason is ExclusionReason.HIGH_CARDINALITY:
            if name in submission_times or (is_survey and name in _FORM_METADATA_NAMES):
                exclusion = Exclusion(ExclusionReason.FORM_METADATA)
            elif (is_survey or _REMARK_NAME.search(name)) and _has_mostly_singletons(column):
                exclusion = Exclusion(ExclusionReason.FREE_TEXT)
        if exclusion:
            exclusions[name] = exclusion
    return exclusions


def _find_exclusion(name: str, column: pd.Series, is_first: bool, is_unnamed: bool) -> Exclusion | None:
    """Return an exclusion if `column` is empty, is an id or a row number, or has too many categories."""
    if column.isna().all():
        return Exclusion(ExclusionReason.EMPTY)
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    has_id_header = is_id_name(name) or (is_first and is_unnamed)
    if not is_categorical and not ((is_first or has_id_header) and column.dtype.kind == "f"):
        return None
    values = column.dropna()
    if not is_categorical and (values != values.round()).any():
        return None

    distinct_count = len(values.value_counts())
    is_dense = len(column) >= _MIN_ID_ROW_COUNT and 2 * len(values) > len(column)
    if is_dense and has_id_header and distinct_count > _MIN_DISTINCT_ID_FRACTION * len(values):
        return Exclusion(ExclusionReason.ID)
    has_too_many_values = distinct_count > _MAX_CATEGORY_COUNT
    if not is_categorical and not (is_id_name(name) and has_too_many_values):
        return Exclusion(ExclusionReason.ROW_NUMBER) if is_dense and _is_consecutive(values.tolist()) else None

    is_all_distinct = is_dense and distinct_count == len(values)
    if is_all_distinct and is_first and _has_consecutive_labels(values):
        return Exclusion(ExclusionReason.ID)
    is_mostly_distinct = distinct_count >= _HIGH_CARDINALITY and _has_mostly_singletons(values)
    if has_too_many_values or is_mostly_distinct or (is_all_distinct and len(values) >= _MIN_UNIQUE_TEXT_ROW_COUNT):
        return Exclusion(ExclusionReason.HIGH_CARDINALITY, distinct_count, len(values), is_all_distinct)
    return None


def _has_mostly_singletons(column: pd.Series) -> bool:
    """Return whether `column` is categorical and over half of its categories, at least three, occur only once."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    is_singleton = column.value_counts() == 1
    return bool(is_singleton.sum() >= _MIN_SINGLETON_COUNT and is_singleton.mean() > 0.5)


def _is_consecutive(numbers: list[float]) -> bool:
    """Return whether each of `numbers` is 1 greater than the previous one."""
    return all(following - preceding == 1 for preceding, following in pairwise(numbers))


def _has_consecutive_labels(labels: pd.Series) -> bool:
    """Return whether `labels` end in consecutive numbers, as D1, D2, D3 do."""
    numbers = [float(match[1]) for label in labels if (match := _NUMBERED_LABEL.fullmatch(str(label)))]
    return len(numbers) == len(labels) and _is_consecutive(numbers)


def rank_targets(
    frame: pd.DataFrame, exclusions: Mapping[str, Exclusion], declared_target: str | None = None
) -> TargetRanking:
    """Rank the columns by their `TargetEvidence`. Of two with equal evidence, the later column ranks higher.

    Columns that cannot be a target, such as ids and dates, are omitted. If none remains, the last non-empty column is
    the target.
    """
    empty_names = {name for name, exclusion in exclusions.items() if exclusion.reason is ExclusionReason.EMPTY}
    non_empty_names = [name for name in frame.columns if name not in empty_names]
    last_non_empty_name = non_empty_names[-1] if non_empty_names else None
    candidates = [
        name
        for name in non_empty_names
        if name == declared_target or _can_be_target(name, frame[name], exclusions.get(name))
    ]
    candidates = candidates or non_empty_names[-1:] or [frame.columns[-1]]

    def collect_evidence(name: str) -> TargetEvidence:
        is_first, is_last = name == candidates[0], name == candidates[-1]
        has_class_name, has_outcome_name = _match_name(name, _CLASS_NAME), _match_name(name, _OUTCOME_NAME)
        return TargetEvidence(
            is_declared=name == declared_target,
            has_target_name=_match_name(name, _TARGET_NAME),
            is_last_with_class_or_outcome_name=is_last and (has_class_name or has_outcome_name),
            is_first_with_class_name=is_first and has_class_name,
            is_last_non_empty_column=name == last_non_empty_name,
            has_class_name=has_class_name,
            is_last=is_last,
            has_outcome_name=has_outcome_name,
            is_first=is_first,
            is_binary=frame[name].iloc[:_BINARY_SAMPLE_ROW_COUNT].nunique() == 2,
        )

    evidence = {name: collect_evidence(name) for name in reversed(candidates)}
    target, *lower_ranked = sorted(evidence, key=evidence.__getitem__, reverse=True)
    alternatives = [name for name in lower_ranked if any(evidence[name]) and name not in exclusions]
    alternatives = alternatives[:_MAX_ALTERNATIVE_COUNT]

    has_suggestive_name = _match_name(target, _TARGET_NAME, _CLASS_NAME, _OUTCOME_NAME)
    has_better_named_alternative = not has_suggestive_name and any(
        evidence[name].has_class_name for name in alternatives
    )
    has_learnable_values = frame[target].nunique() > 1 and not _has_mostly_singletons(frame[target])
    is_conventional = target == last_non_empty_name and target not in exclusions and has_learnable_values
    is_ambiguous = bool(alternatives) and (has_better_named_alternative or not is_conventional)
    return TargetRanking((target, *alternatives), bool(declared_target), is_ambiguous and not declared_target)


def _match_name(name: str, *patterns: re.Pattern[str]) -> bool:
    """Return whether one of `patterns` matches all of `name`, ignoring case, spaces and underscores."""
    return any(pattern.fullmatch(normalize_name(name)) for pattern in patterns)


def _can_be_target(name: str, column: pd.Series, exclusion: Exclusion | None) -> bool:
    """Return False for ids and dates, and for sparse or high-cardinality columns with no target-like name."""
    # A few classes in a mostly empty column are more likely labels, with the other rows left to predict.
    is_sparse = 2 * column.count() < len(column) and column.nunique() > _MAX_SPARSE_CLASS_COUNT
    if is_id_name(name) and column.nunique() > _HIGH_CARDINALITY:
        return False
    if not exclusion:
        is_date = column.dtype.kind == "M"
        return not is_date and (not is_sparse or _match_name(name, _TARGET_NAME, _CLASS_NAME, _OUTCOME_NAME))
    if exclusion.reason is not ExclusionReason.HIGH_CARDINALITY or is_id_name(name):
        return False
    is_lookup_table = len(column) <= _MAX_LOOKUP_TABLE_ROW_COUNT and not is_sparse
    return is_lookup_table or _match_name(name, _TARGET_NAME, _CLASS_NAME)
