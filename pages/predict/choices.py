"""The settings that only the Predict page has."""

from pages.ui.state.settings import (
    BOOLEAN_CODEC,
    FINITE_FLOAT_CODEC,
    TABLE,
    TARGET,
    TREE,
    Setting,
    make_choice_codec,
    make_integer_codec,
    make_optional_codec,
    make_sequence_codec,
    make_tuple_codec,
)

PREDICT_TAB: Setting[str] = Setting(
    "use", "case", make_choice_codec("case", "cases", "rules", "scores", "report", "export"), "predict"
)
ROW: Setting[int | None] = Setting("row", None, make_integer_codec(1), "predict", TABLE)
VALUE_OVERRIDES: Setting[tuple[tuple[int, float | None], ...]] = Setting(
    "case",
    (),
    make_sequence_codec(make_tuple_codec(make_integer_codec(), make_optional_codec(FINITE_FLOAT_CODEC))),
    "predict",
    TARGET,
)
RULE: Setting[int | None] = Setting("rule", None, make_integer_codec(1), "predict", TREE)
AS_PROBABILITIES: Setting[bool] = Setting("probabilities", False, BOOLEAN_CODEC, "predict")
SCORED_ROWS: Setting[str | None] = Setting(
    "scored", None, make_choice_codec("training", "held_out", "validation", "cross_validated"), "predict"
)
USES_CASES_FILE: Setting[bool] = Setting("cases", False, BOOLEAN_CODEC, "predict", TABLE)
FIGURE: Setting[str] = Setting(
    "figure", "tree", make_choice_codec("tree", "errors", "importance", "roc", "residuals"), "predict"
)
FIGURE_MAX_DEPTH: Setting[int | None] = Setting("levels", None, make_integer_codec(1), "predict")
LEFT_TO_RIGHT: Setting[bool] = Setting("left_to_right", False, BOOLEAN_CODEC, "predict")
