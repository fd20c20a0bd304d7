"""The Entropy page: a calculator for one distribution, two variables, or two distributions."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import uuid4

import numpy as np
import pandas as pd
import streamlit as st

import dtree_core as dt
from dtree_core import numbers
from dtree_core.data.binning import Bins
from dtree_core.errors import DataError
from dtree_core.numbers import parse_weight, parse_weights
from dtree_core.render.blocks import Text
from dtree_core.render.catalogue import t
from dtree_core.render.charts import entropy
from dtree_core.render.documents import information
from dtree_core.render.documents.information import JointDistribution
from dtree_core.render.latex import InformationUnit

from .ui import controls, rendering
from .ui.state import data_source
from .ui.state.session import get_session
from .ui.state.settings import TABLE, Codec, Setting, make_choice_codec, make_integer_codec

_WEIGHTS_CODEC: Codec[str] = Codec(str)
"""Never truncates, since that would change the distribution. The parser rejects text over its length limit."""

ENTROPY_TAB: Setting[str] = Setting("topic", "one", make_choice_codec("one", "joint", "two"), "entropy")
UNIT: Setting[str] = Setting("unit", "bits", make_choice_codec("bits", "nats"), "entropy")
WEIGHTS: Setting[str] = Setting("p", "9, 6", _WEIGHTS_CODEC, "entropy")
TRUE_WEIGHTS: Setting[str] = Setting("true", "1/2, 1/4, 1/4", _WEIGHTS_CODEC, "entropy")
MODEL_WEIGHTS: Setting[str] = Setting("model", "1/3, 1/3, 1/3", _WEIGHTS_CODEC, "entropy")
JOINT_SOURCE: Setting[str] = Setting("from", "columns", make_choice_codec("columns", "typed"), "entropy")
JOINT: Setting[str] = Setting("joint", "2 3|3 2|4 1", _WEIGHTS_CODEC, "entropy")
X_COLUMN: Setting[int | None] = Setting("x", None, make_integer_codec(), "entropy", TABLE)
Y_COLUMN: Setting[int | None] = Setting("y", None, make_integer_codec(), "entropy", TABLE)


MAX_VALUE_COUNT = 40
_CELL_SPACE = "\xa0"
"""Replaces whitespace inside a cell, because in the `JOINT` setting " " separates cells and "|" separates rows."""


@dataclass
class _GridState:
    """The state of the grid widget.

    `cells` stays at its initial value while the widget accumulates edits, because recreating the widget would discard
    the cell that is being edited.
    """

    key: str = "joint"
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    serialized_cells: str = ""  # the value of `JOINT` that the widget displays


def render_joint_grid() -> pd.DataFrame:
    """Render the grid and its resize buttons, and return the parsed weights with X as rows and Y as columns.

    Store the edits in `JOINT`. Raise `DataError` if the grid is too large or a cell cannot be parsed.
    """
    editor = get_session().get_page_state(_GridState)
    if not (editor.key in st.session_state and editor.serialized_cells == JOINT.get()):
        editor.key, editor.cells, editor.serialized_cells = f"joint:{uuid4()}", _parse_cells(), JOINT.get()
    edited = st.data_editor(editor.cells, key=editor.key)
    editor.serialized_cells = _serialize_cells(edited)
    JOINT.put(editor.serialized_cells)
    with st.container(horizontal=True, gap="xsmall"):
        row_count, column_count = edited.shape
        sizes = {"add_row": (row_count + 1, column_count), "remove_row": (row_count - 1, column_count)}
        sizes |= {"add_column": (row_count, column_count + 1), "remove_column": (row_count, column_count - 1)}
        for name, size in sizes.items():
            # An `on_click` callback would run before the grid returns its latest edit.
            if st.button(t(f"entropy.{name}"), disabled=min(size) < 1 or max(size) > MAX_VALUE_COUNT):
                JOINT.put(_serialize_cells(_resize_cells(edited, *size)))
                st.rerun()
    return _parse_cells().map(parse_weight)


def _parse_cells() -> pd.DataFrame:
    """Parse the `JOINT` setting into a frame of strings. Short rows are padded with "0".

    Raise `DataError` if it has more than `MAX_VALUE_COUNT` rows or columns.
    """
    cell_rows = [re.findall("[^ ]+", line) or ["0"] for line in JOINT.get().split("|")]
    if max(len(cell_rows), *map(len, cell_rows)) > MAX_VALUE_COUNT:
        raise DataError("joint_too_large", limit=MAX_VALUE_COUNT)
    cells = pd.DataFrame(cell_rows, [f"x{row + 1}" for row in range(len(cell_rows))], dtype="str").fillna("0")
    return cells.rename(columns=lambda column_index: f"y{int(column_index) + 1}")


def _serialize_cells(cells: pd.DataFrame) -> str:
    """Serialize `cells` in the format of the `JOINT` setting."""

    def escape_cell(text: str) -> str:
        return _CELL_SPACE.join(text.replace("|", "¦").split()) or "0"

    return "|".join(" ".join(map(escape_cell, line)) for line in cells.fillna("0").to_numpy())


def _resize_cells(cells: pd.DataFrame, row_count: int, column_count: int) -> pd.DataFrame:
    """Crop or pad `cells`. New cells are "0", so the existing counts and probabilities are unchanged."""
    return pd.DataFrame(cells.to_numpy()).reindex(index=range(row_count), columns=range(column_count), fill_value="0")


_BIN_COUNT = 4


def show() -> None:
    """Render the topic and unit selectors, and the selected calculator."""
    with st.container(horizontal=True, vertical_alignment="center"):
        topic = controls.render_tabs(ENTROPY_TAB, t("entropy.topics"))
        unit = InformationUnit(controls.render_tabs(UNIT, t("entropy.unit")))
    rendering.render_hint(Text(f"entropy.hint_{topic}"))
    {"one": _render_distribution_tab, "joint": _render_joint_tab, "two": _render_divergence_tab}[topic](unit)


def _render_weights_input(setting: Setting[str], label: str) -> np.ndarray:
    """Render a text input for `setting` and a note on the weights' sum, and return the unnormalized weights.

    Raise `DataError` unless they form a distribution.
    """
    weights = parse_weights(controls.render_text_input(setting, label, placeholder="9, 6"))
    dt.entropy(weights)  # Raises `DataError` unless the weights form a distribution.
    rendering.render_aside(information.describe_weight_sum(weights))
    return weights


def _render_distribution_tab(unit: InformationUnit) -> None:
    """Render the weights input with its presets, the entropy's chart and calculation, and the impurity chart.

    Then raise `MissingUploadError` if the URL refers to an upload that the session lacks.
    """
    counts = _count_classes()
    left, right = st.columns([3, 2], gap="medium")
    with left:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            input_container, buttons = st.container(), st.container(horizontal=True, width="content")
        with input_container:
            weights = _render_weights_input(WEIGHTS, t("entropy.weights"))
        uniform = ", ".join([f"1/{len(weights)}"] * len(weights))
        buttons.button(t("entropy.make_uniform"), on_click=WEIGHTS.put, args=(uniform,))
        if counts:
            buttons.button(
                t("entropy.count_classes"), on_click=WEIGHTS.put, args=(", ".join(map(str, counts.values())),)
            )
        matches_class_counts = weights.tolist() == list(counts.values())
        names = list(counts) if matches_class_counts else [str(number + 1) for number in range(len(weights))]
        rendering.render_chart("areas", entropy.build_entropy_area_chart(weights, unit, names))
    with right:
        rendering.render_blocks(information.build_entropy_calculation(weights, unit, names))
        with st.expander(t("entropy.other_measures")):
            rendering.render_chart("two_classes", entropy.build_impurity_chart(weights, unit))
    with suppress(dt.DataError):
        data_source.load_table()  # If a link needs an upload, the page asks for it here, under the calculator.


def _count_classes() -> dict[str, int]:
    """Return the row count of each class of the first target, most frequent first.

    Return {} for a regression, or an invalid or missing table, since the calculator must work without a table.
    """
    with suppress(dt.DataError, data_source.MissingUploadError):
        if not (data := data_source.load_dataset().value).is_regression:
            return {
                numbers.format_label(name): count for name, count in data.frame[data.targets[0]].value_counts().items()
            }
    return {}


def _render_joint_tab(unit: InformationUnit) -> None:
    """Render a joint distribution, from two columns or typed, with its diagram, mutual information and entropies."""
    left, right = st.columns(2, gap="medium")
    with left:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            is_typed = controls.render_tabs(JOINT_SOURCE, t("entropy.joint_from")) == "typed"
            joint = None if is_typed else _render_column_selectors()
        joint = joint or _render_typed_joint()
        st.html(entropy.render_information_diagram(joint.weights, unit))
        rendering.render_blocks(information.build_joint_table(joint, unit))
    with right:
        rendering.render_blocks(
            [Text("entropy.mutual", gain=unit.format_text(dt.information_gain(joint.weights)), unit=unit.name)]
        )
        rendering.render_blocks(
            [
                *information.build_mutual_information_calculation(joint.weights, unit),
                Text("entropy.is_gain") if is_typed else _describe_as_gain(joint, unit),
            ]
        )
        with st.expander(t("entropy.other_quantities")):
            rendering.render_blocks(information.build_related_entropies(joint.weights, unit))


def _describe_as_gain(joint: JointDistribution, unit: InformationUnit) -> Text:
    """Explain that mutual information is information gain, and why the Grow page may show another value."""
    text, known_count = Text("entropy.is_gain"), int(joint.weights.sum())
    if joint.omitted_row_count:
        gain = dt.information_gain(joint.weights) * known_count / (known_count + joint.omitted_row_count)
        text.append_sentence(
            "entropy.gain_with_gaps",
            known=known_count,
            all=known_count + joint.omitted_row_count,
            gain=unit.format_text(gain),
        )
    if data_source.load_dataset().value.is_numeric(joint.x):
        text.append_sentence("entropy.gain_of_numbers")
    if (training_count := len(data_source.split_rows()[0].value)) < known_count + joint.omitted_row_count:
        text.append_sentence("entropy.gain_on_training", rows=training_count)
    return text


def _render_column_selectors() -> JointDistribution:
    """Render the X and Y column selectors, and return the joint counts of the selected columns."""
    data = data_source.load_dataset()
    columns = dict(enumerate(data_source.list_columns()))
    default_columns = (data.value.features or data.value.targets)[0], data.value.targets[0]
    with st.container(horizontal=True, width="content"):
        x, y = (
            columns[controls.render_choice(setting, name, columns, data_source.get_column_index(column), width=135)]
            for setting, name, column in zip((X_COLUMN, Y_COLUMN), "XY", default_columns, strict=True)
        )
    return data.derive(_count_joint_values, x, y).value


def _count_joint_values(data: dt.Dataset, x: str, y: str) -> JointDistribution:
    """Cross-tabulate the columns `x` and `y`, dropping rows with missing values and binning many-valued numbers.

    Raise `DataError` if no row remains, or if both columns have more than `MAX_VALUE_COUNT` distinct values.
    """
    complete_rows = data.frame[list(dict.fromkeys([x, y]))].dropna()
    if complete_rows.empty:
        raise dt.DataError("no_rows")
    binned = [
        name
        for name in complete_rows.columns
        if data.is_numeric(name) and complete_rows[name].nunique() > 2 * _BIN_COUNT
    ]
    for name in binned:
        bins = Bins.from_column(complete_rows[name], _BIN_COUNT)
        complete_rows[name] = pd.Categorical(bins.label_values(complete_rows[name]), bins.labels)
    sizes = [complete_rows[name].nunique() for name in (x, y)]
    if min(sizes) > MAX_VALUE_COUNT:
        raise dt.DataError("too_many_classes", column=y, count=sizes[1], limit=MAX_VALUE_COUNT)
    counts = (
        complete_rows.groupby([complete_rows[x].rename("x"), complete_rows[y].rename("y")], observed=True)
        .size()
        .unstack(fill_value=0)
    )
    rows, columns = ([numbers.format_label(value) for value in axis] for axis in counts.axes)
    return JointDistribution(
        counts.to_numpy(dtype=float),
        rows,
        columns,
        x,
        y,
        omitted_row_count=len(data) - len(complete_rows),
        binned_columns=tuple(binned),
    )


def _render_typed_joint() -> JointDistribution:
    """Render the editable grid and return its joint distribution. Raise `DataError` if its weights are invalid."""
    grid_weights = render_joint_grid()
    weights = grid_weights.to_numpy(dtype=float)
    dt.entropy(weights)  # Raises `DataError` unless the weights form a distribution.
    rendering.render_aside(information.describe_weight_sum(weights))
    return JointDistribution(weights, list(grid_weights.index), list(grid_weights.columns), "X", "Y")


def _render_divergence_tab(unit: InformationUnit) -> None:
    """Render the inputs and chart of the true and model distributions, and the KL divergence in both directions."""
    left, right = st.columns(2, gap="medium")
    with left:
        p = _render_weights_input(TRUE_WEIGHTS, t("entropy.true"))
        q = _render_weights_input(MODEL_WEIGHTS, t("entropy.model"))
        forward_blocks, reverse_blocks = information.build_relative_entropy_calculations(p, q, unit)
        rendering.render_chart("side_by_side", entropy.build_distribution_chart(p, q))
    with right:
        rendering.render_blocks(forward_blocks)
        with st.expander(t("entropy.other_direction")):
            rendering.render_blocks(reverse_blocks)
