"""Render document blocks, charts and tables as Streamlit elements."""

from collections.abc import Iterable
from html import escape

import pandas as pd
import streamlit as st

import dtree_core as dt
from dtree_core.render.blocks import Block, Formula, Picture, Text
from dtree_core.render.catalogue import t
from dtree_core.render.charts.figures import Figure
from dtree_core.render.documents import nodes
from dtree_core.render.documents.renderers import render_block
from dtree_core.render.markup import to_html

from . import web
from .state.cache import Cached
from .state.session import get_session

_MAX_DISPLAYED_ROW_COUNT, _MAX_DISPLAYED_CELL_COUNT = 2_000, 100_000


def render_blocks(blocks: Iterable[Block], width: web.Width = "stretch") -> None:
    """Render `blocks` as one HTML element, or nothing if there are none. A formula or picture disables `width`."""
    blocks = list(blocks)
    markup = "".join(map(render_block, blocks))
    if any(isinstance(block, Formula | Picture) for block in blocks):
        # A key that is stable across runs keeps the component mounted, so the layout does not shift.
        get_session().typeset_count += 1
        web.render_html(f"typeset-{get_session().typeset_count}", markup)
    elif blocks:
        st.html(f'<div class="dt-text">{markup}</div>', width=width)


def render_chart(key: str, figure: Figure) -> None:
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


def render_aside(text: Text) -> None:
    """Render `text` as a de-emphasised paragraph."""
    st.html(f'<p class="dt-aside">{text.render(escape)}</p>')


def render_hint(text: Text) -> None:
    """Render `text` as the line at the top of a page that suggests what to try."""
    st.html(f'<p class="dt-hint">{text.render(escape)}</p>')


def render_dataframe(frame: pd.DataFrame, height: int = 420) -> None:
    """Render the first rows of `frame`, numbered from 1, with a caption if rows are omitted. `height` is in pixels."""
    max_row_count = min(_MAX_DISPLAYED_ROW_COUNT, _MAX_DISPLAYED_CELL_COUNT // len(frame.columns))
    displayed = frame.iloc[:max_row_count]
    # A categorical column would send all its categories to the browser.
    displayed = displayed.astype(dict.fromkeys(displayed.select_dtypes("category"), "str")).set_axis(
        displayed.index + 1
    )
    # The default format rounds to four decimals, and "plain" shows 59.22 as 59.21999999999999.
    column_config = {str(name): st.column_config.NumberColumn(format="%s") for name in displayed.select_dtypes("float")}
    st.dataframe(
        displayed, height=height if len(displayed) > 11 else "auto", placeholder="?", column_config=column_config
    )
    if len(frame) > max_row_count:
        st.caption(t("data.first_rows", shown=max_row_count, count=len(frame)))


_MIN_NODE_ROW_COUNT, _MAX_NODE_CELL_COUNT = 24, 360


def render_node_rows(explanation: Cached[dt.NodeExplanation]) -> None:
    """Render the first training rows that reach the explained node."""
    st.html(explanation.derive_localised(_build_node_rows_html))


def _build_node_rows_html(explanation: dt.NodeExplanation) -> str:
    max_row_count = max(_MIN_NODE_ROW_COUNT, _MAX_NODE_CELL_COUNT // len(explanation.tree.data.frame.columns))
    recent_conditions = explanation.tree.node(explanation.node).conditions[-8:]
    tested_features = [condition.feature for condition in recent_conditions] + list(explanation.tied[:1])
    caption = Text(
        "grow.rows" if len(explanation.rows) <= max_row_count else "grow.first_rows",
        count=len(explanation.rows),
        shown=max_row_count,
    )
    table = nodes.build_node_row_table(explanation, slice(max_row_count), tested_features)
    return f'<div class="dt-aside">{to_html(caption)}</div>{to_html(table)}'


def render_candidate_scores(key: str, explanation: Cached[dt.NodeExplanation]) -> None:
    """Render the scores of the node's candidate splits, scrolled to the feature that the node splits on."""
    web.render_html(key, to_html(explanation.derive_localised(nodes.build_candidate_table, explanation.value.feature)))
