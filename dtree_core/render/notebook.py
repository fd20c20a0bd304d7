"""Render results as HTML for a notebook."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape

import pandas as pd

from dtree_core.data.dataset import Dataset
from dtree_core.evaluation.scores import Scores
from dtree_core.explanation.node import NodeExplanation
from dtree_core.model.tree import Tree
from dtree_core.pruning.model_selection import AlphaChoice
from dtree_core.pruning.path import PruningPath

from .blocks import Block, Heading
from .catalogue import t, use_language
from .documents import nodes, solution
from .documents.renderers import render_block
from .drawing.export import to_svg
from .standalone import to_html

_STATIC_IMAGE_NODE_COUNT, _PREVIEW_ROW_COUNT = 31, 5


def render_viewer(model: Tree | PruningPath) -> str:
    """Return the viewer in an iframe, which isolates it from other outputs, and a static image for hosts without
    scripts.
    """
    svg = to_svg(model if isinstance(model, Tree) else model.tree, _STATIC_IMAGE_NODE_COUNT)
    image_url = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    onload_script = "this.style.display='block';this.previousElementSibling.remove()"
    return (
        f'<div><img alt="{escape(repr(model))}" src="{image_url}" style="max-width:100%">'
        f'<iframe title="{escape(repr(model))}" style="display:none;width:100%;height:620px;border:0" '
        f'sandbox="allow-scripts" onload="{onload_script}" srcdoc="{escape(to_html(model))}"></iframe></div>'
    )


def render_explanation(node_explanation: NodeExplanation) -> str:
    """Return English HTML of a node's title and worked solution, with only the best feature's split calculated."""
    with use_language("en"):
        return _render_blocks(
            [
                Heading(nodes.build_node_title(node_explanation.tree, node_explanation.node)),
                *solution.build_node_solution(node_explanation, all_features=False),
            ]
        )


def render_dataset(data: Dataset) -> str:
    """Return HTML of the summary, the first `_PREVIEW_ROW_COUNT` rows and the notes of `data`."""
    notes = "".join(f"<li>{escape(str(note))}</li>" for note in data.notes)
    table = data.frame[[*data.features, *data.targets]].head(_PREVIEW_ROW_COUNT)
    return f"<p>{escape(repr(data)[1:-1])}</p>{table.to_html(max_cols=20)}<ul>{notes}</ul>"


def render_scores(result: Scores) -> str:
    """Return HTML tables of RMSE and R², or of the accuracy, the confusion matrix and the scores by class."""
    if result.schema.is_regression:
        return _render_table(pd.DataFrame({"cases": [len(result)], "RMSE": result.rmse, "R²": result.r2}), index=False)
    summary = _render_table(pd.DataFrame({"cases": [len(result)], "accuracy": result.accuracy}), index=False)
    with use_language("en"):
        counts = result.confusion().rename_axis(index=t("saved.actual"), columns=t("saved.predicted"))
    return summary + counts.to_html() + _render_table(result.by_class())


def render_alpha_choice(choice: AlphaChoice) -> str:
    """Return an HTML table of α, error and standard error for the best and the one-standard-error subtrees."""
    indices = [choice.best, choice.one_standard_error]
    columns = {
        "α": choice.alphas[indices],
        "error": choice.error[indices],
        "standard error": choice.standard_error[indices],
    }
    return _render_table(pd.DataFrame(columns, ["best", "one_standard_error"]))


def _render_table(frame: pd.DataFrame, index: bool = True) -> str:
    return frame.to_html(index=index, float_format="{:.4g}".format)


def _render_blocks(blocks: Iterable[Block]) -> str:
    # A notebook would read two dollar signs in a user's text as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(render_block, blocks))}</div>'
