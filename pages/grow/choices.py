"""The settings that only the Grow page has."""

from dtree_core.model.traversal import GROWTH_ORDERS
from pages.ui.state.settings import (
    BOOLEAN_CODEC,
    BRANCH_PATH_CODEC,
    TARGET,
    TREE,
    Positions,
    Setting,
    make_choice_codec,
    make_integer_codec,
)

MODE: Setting[str] = Setting("mode", "watch", make_choice_codec("watch", "guess", "build"), "grow")
ORDER: Setting[str] = Setting("order", "depth", make_choice_codec(*GROWTH_ORDERS), "grow")
STEP: Setting[int] = Setting("step", 0, make_integer_codec(), "grow", TARGET)
NODE: Setting[Positions | None] = Setting("node", None, BRANCH_PATH_CODEC, "grow", TARGET)
# The index of the selected feature.
CANDIDATE: Setting[int | None] = Setting("candidate", None, make_integer_codec(), "grow", TARGET)
# The index of the selected threshold or category value.
CUT: Setting[int | None] = Setting("cut", None, make_integer_codec(), "grow", TREE)
GROW_TAB: Setting[str] = Setting("work", "sums", make_choice_codec("sums", "cuts", "code", "latex"), "grow")
WITH_GAIN_RATIO: Setting[bool] = Setting("gain_ratio", False, BOOLEAN_CODEC, "grow")
HIDE_GAINS: Setting[bool] = Setting("hide_gains", False, BOOLEAN_CODEC, "grow")
