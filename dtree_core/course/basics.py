"""Lessons 1 to 3: what a tree is, entropy, and information gain."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dtree_core.data.dataset import Dataset
from dtree_core.explanation.node import NodeExplanation, explain
from dtree_core.export.rules import match_rules, to_rules
from dtree_core.growth.builder import grow
from dtree_core.information import entropy
from dtree_core.model.prediction import predict
from dtree_core.model.splits import Question
from dtree_core.model.tree import Tree
from dtree_core.render import latex
from dtree_core.render.blocks import Formula
from dtree_core.render.catalogue import get_entry, t
from dtree_core.render.charts.axes import Axis
from dtree_core.render.documents import nodes, splitting
from dtree_core.render.documents.rules import format_rule_condition
from dtree_core.render.latex import format_result
from dtree_core.render.markup import to_html
from dtree_core.render.viewer.track import Frame

from . import illustrations
from .steps import (
    Picture,
    SampleLoader,
    Step,
    build_case_view,
    build_growth_view,
    build_split_frames,
    build_tree_view,
    find_best_index,
    hide_until_answered,
    render_caption,
)

_APPLICANT_ROWS = (2, 0, 7)


def build_tree_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 1's steps: tracing a case, the parts of a tree, the choice of root, rules, and growth from data."""
    names, *offers = get_entry("job.table")
    job_tree = grow(Dataset.from_frame(pd.DataFrame(offers, columns=names)))
    yield _build_prediction_step("job", job_tree, [1, 0, 2])

    tree = grow(loan := samples("loan"))
    parts = {"all": None, "root": [0], "leaves": [leaf.id for leaf in tree.leaves]}
    frames = [Frame([build_tree_view(tree, lit=highlighted)]) for highlighted in parts.values()]
    picture = Picture(frames, [t(f"frame_name.{part}") for part in parts], revealed=2)
    sizes = [tree.n_nodes - tree.n_leaves, tree.n_leaves, tree.n_nodes]
    yield Step("parts", picture, {"leaves": tree.n_leaves}, list(map(str, sizes)), sizes.index(tree.n_leaves))
    yield _build_prediction_step("applicant", tree, list(_APPLICANT_ROWS))

    roots = [loan.features[0], str(tree.root.feature)]
    trees = [grow(loan, edits={(): Question(feature)}) for feature in roots]
    frames = [
        Frame([build_tree_view(model)], caption=render_caption("caption.leaves", count=model.n_leaves))
        for model in trees
    ]
    best = find_best_index((model.n_leaves for model in trees), np.argmin)
    params = {
        "best": roots[best],
        "few": trees[best].n_leaves,
        "other": roots[1 - best],
        "many": trees[1 - best].n_leaves,
    }
    yield Step("first_question", Picture(frames, roots, revealed=best), params, roots, best)

    rules = to_rules(tree)
    frames = [
        Frame(
            [build_tree_view(tree, lit=[node.id for node in tree.node(rule.leaf).path])],
            caption=render_caption(
                "caption.rule", condition=format_rule_condition(rule), target=loan.targets[0], outcome=rule.outcome
            ),
        )
        for rule in rules
    ]
    picture = Picture(frames, [t("frame_name.rule", number=number + 1) for number in range(len(rules))])
    max_matching_rule_count = int(match_rules(rules, loan, loan)[0].max())
    yield Step(
        "rules",
        picture,
        options=[t(f"choose.{code}") for code in ("none", "one", "several")],
        correct_index=max_matching_rule_count,
    )
    table = f'<div class="dt-text">{to_html(nodes.build_data_table(loan, loan.frame))}</div>'
    frames = [Frame([build_growth_view(tree, turn, with_controls=True)], table) for turn in (0, tree.n_nodes - 1)]
    yield Step("learning", Picture(frames, revealed=1), {"rows": len(loan)})


def _build_prediction_step(code: str, tree: Tree, rows: list[int]) -> Step:
    """Return a step that traces each of `rows` through `tree` and asks for the prediction of the first."""
    data = tree.data
    used_features = list(dict.fromkeys(tree.split_features))
    cases = [{name: data.frame[name].iloc[row] for name in used_features} for row in rows]
    case_labels = [t("word.comma").join(f"{name} = {value}" for name, value in case.items()) for case in cases]
    frames = [Frame([build_tree_view(tree)]), *(Frame([build_case_view(tree, case)]) for case in cases)]
    outcome = str(predict(tree, cases[0]).iloc[0])
    params = {"case": case_labels[0], "target": data.targets[0], "outcome": outcome}
    picture = Picture(frames, [t("frame_name.all"), *case_labels], revealed=1)
    return Step(code, picture, params, data.classes, data.classes.index(outcome))


def build_entropy_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 2's steps: uncertainty, the information of one outcome, entropy as its mean, and its maximum."""
    loan = grow(samples("loan"))
    refused, approved = (int(count) for count in loan.root.value)
    size = refused + approved

    def format_majority_fraction(blue: int) -> str:
        return f"{max(blue, size - blue) / size:.0%}"

    blue_counts = [size, size - 3, (size + 1) // 2]
    max_entropy_index = find_best_index(entropy([blue, size - blue]) for blue in blue_counts)
    options = [t("choose.jar", blue=blue, orange=size - blue) for blue in blue_counts]
    picture = build_jar_picture(
        size,
        size,
        [render_caption("caption.guess", share=format_majority_fraction(blue)) for blue in range(size + 1)],
        blue_counts[max_entropy_index],
    )
    yield Step(
        "jar",
        picture,
        {"jar": options[max_entropy_index], "share": format_majority_fraction(blue_counts[max_entropy_index])},
        options,
        max_entropy_index,
    )

    odds = [16, 8, 4, 2, 1]
    x, y = Axis(t("axis.probability"), 0, 1), Axis(t("axis.information"), 0, 5, "count")
    frames = [
        Frame(
            html=illustrations.render_function_plot(x, y, lambda p: -math.log2(p), 1 / value, low=1 / 32),
            caption=render_caption("caption.information", odds=value, bits=f"{math.log2(value):g}"),
        )
        for value in odds
    ]
    picture = Picture(frames, [f"1/{value}" for value in odds], "p", start=odds.index(2), revealed=odds.index(8))
    formula = Formula("I", r"\log_2 \frac{1}{p}", r"\log_2 8", f"{math.log2(8):g}")
    yield Step(
        "surprise",
        picture,
        options=["p = 1/2", "p = 1/8"],
        correct_index=find_best_index(map(math.log2, (2, 8))),
        formulas=[formula],
    )

    bits = [entropy([blue, size - blue]) for blue in range(size + 1)]
    captions = [render_caption("caption.entropy", bits=format_result(value)) for value in bits]
    captions[approved] = hide_until_answered(captions[approved])
    probabilities = [refused / size, approved / size]
    terms = " + ".join(rf"\frac{{{n}}}{{{size}}} \log_2 \frac{{{size}}}{{{n}}}" for n in (approved, refused))
    formula = Formula("H", r"\sum_k p_k \log_2 \frac{1}{p_k}", terms, format_result(entropy(probabilities)))
    guesses = [0, 0.5, 1]
    nearest = find_best_index((abs(value - bits[approved]) for value in guesses), np.argmin)
    params = {"blue": approved, "orange": refused, "bits": format_result(bits[approved])}
    picture = build_jar_picture(size, approved, captions, approved)
    yield Step("average", picture, params, [f"{value:g}" for value in guesses], nearest, [formula])

    x, y, even_size = Axis(t("axis.share_blue"), 0, 1), Axis(t("axis.entropy"), 0, 1.05), size + 1
    frames = [
        Frame(
            html=illustrations.render_jar(blue, even_size)
            + illustrations.render_function_plot(x, y, lambda p: entropy([p, 1 - p]), blue / even_size),
            caption=render_caption("caption.entropy", bits=format_result(entropy([blue, even_size - blue]))),
        )
        for blue in range(even_size + 1)
    ]
    blue_counts = [even_size // 4, even_size // 2, even_size]
    peak_index = find_best_index(entropy([blue, even_size - blue]) for blue in blue_counts)
    picture = Picture(frames, list(map(str, range(even_size + 1))), t("frame_name.blue"), 2, blue_counts[peak_index])
    formula = Formula("H", "", latex.format_entropy_terms([1, 1]), f"{entropy([1, 1]):g}")
    yield Step("maximum", picture, {"size": even_size}, list(map(str, blue_counts)), peak_index, [formula])


def build_jar_picture(size: int, start: int, captions: list[str], revealed: int) -> Picture:
    """Return a slider over a jar of `size` balls, in which frame k has k blue balls and `captions[k]`."""
    frames = [Frame(html=illustrations.render_jar(blue, size), caption=text) for blue, text in enumerate(captions)]
    return Picture(frames, list(map(str, range(size + 1))), t("frame_name.blue"), start, revealed)


def build_gain_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 3's steps: grouping by a feature, conditional entropy, information gain, and ranking by gain."""
    explanation = explain(grow(loan := samples("loan")))
    features, best_feature = loan.features, str(explanation.feature)
    calculation, best_index = explanation.work(best_feature), features.index(best_feature)
    params: dict[str, object] = {
        "feature": best_feature,
        "pure": int(calculation.parts.weight[calculation.parts.impurity.argmin()]),
    }
    yield Step("groups", Picture(build_split_frames(explanation)[:1]), params, features, best_index)

    sizes, bits = calculation.parts.weight.astype(int), calculation.parts.impurity
    params = {
        "feature": best_feature,
        "n1": sizes[0],
        "n2": sizes[1],
        "h1": format_result(bits[0]),
        "h2": format_result(bits[1]),
    }
    options = [format_result(value) for value in (bits.mean(), calculation.after, bits.sum())]
    picture = Picture(
        [_build_entropy_frame(explanation, feature, with_gain=False) for feature in features],
        features,
        "",
        best_index,
        best_index,
    )
    yield Step("conditional", picture, params, options, 1, [splitting.build_split_impurity_formula(calculation)])

    params = {
        "feature": best_feature,
        "before": format_result(calculation.before),
        "after": format_result(calculation.after),
        "gain": format_result(calculation.gain),
    }
    options = [
        format_result(value) for value in (calculation.gain, calculation.after, calculation.before + calculation.after)
    ]
    picture = Picture(
        [_build_entropy_frame(explanation, feature, with_gain=True) for feature in features],
        features,
        "",
        best_index,
        best_index,
    )
    yield Step("gain", picture, params, options, 0, [splitting.build_gain_formula(calculation)])

    other = explanation.work(features[0])
    params = {
        "feature": features[0],
        "gain": format_result(other.gain),
        "best": best_feature,
        "best_gain": format_result(calculation.gain),
    }
    options = [t("choose.smaller"), t("choose.greater")]
    picture = Picture(build_split_frames(explanation, features[0]), revealed=1)
    yield Step(
        "ranking",
        picture,
        params,
        options,
        int(other.gain > calculation.gain),
        [splitting.build_split_impurity_formula(other), splitting.build_gain_formula(other)],
    )


def _build_entropy_frame(explanation: NodeExplanation, feature: str, with_gain: bool) -> Frame:
    """Return a frame with a bar for each branch of `feature`, as wide as its weight and as high as its entropy.

    Lines mark H(D) and H(D|A). The gain if `with_gain`, or else the label of H(D|A), appears only with the answer.
    """
    calculation = explanation.work(feature)
    names = [
        f"{branch.values[0]}: {format_result(bits)}"
        for branch, bits in zip(calculation.branches, calculation.parts.impurity, strict=True)
    ]
    after_label = f"H(D|A) = {format_result(calculation.after)}"
    levels = [
        (f"H(D) = {format_result(calculation.before)}", calculation.before),
        (after_label if with_gain else hide_until_answered(after_label), calculation.after),
    ]
    x, y = Axis(t("axis.rows"), 0, calculation.weight, "count"), Axis(t("axis.entropy"), 0, 1.15)
    gain = hide_until_answered(render_caption("caption.gain", gain=format_result(calculation.gain))) * with_gain
    return Frame(
        html=illustrations.render_column_chart(
            names, calculation.parts.weight, calculation.parts.impurity, x, y, levels
        ),
        caption=gain,
    )
