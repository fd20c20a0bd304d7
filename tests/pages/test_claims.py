"""Parse each generated sentence, and check its claims against the tree or table that it describes."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.course.lessons import LESSONS
from dtree_core.explanation import comparison
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM
from dtree_core.numbers import parse_number
from dtree_core.practice import Option
from dtree_core.render.documents import comparisons, exercises, nodes, pruning_decisions
from dtree_core.render.viewer import alpha, forests
from tests.support.app import AppDriver, strip_html
from tests.support.tables import load_sample, make_dataset, make_random_dataset

NUMBER = r"(\d+(?:\.\d+)?(?:e-?\d+)?)"
SAMPLES = ("loan", "tennis", "golf", "lenses", "watermelon", "watermelon-missing", "restaurant", "penguins", "votes")
LIMITS = {
    "epsilon": (0.1, 0.42),
    "max_depth": (1, 2),
    "min_samples_leaf": (2, 4),
    "min_samples_split": (4, 8),
    "max_leaf_nodes": (2, 3, 4, 6),
    "min_impurity_split": (0.3, 0.9),
    "min_impurity_decrease": (0.02, 0.2),
    "max_features": (2,),
}


def render_text(text):
    return strip_html(text.render(str))


def parse_numbers(pattern, text):
    """Return the numbers in `text` that match each # in `pattern`, or [] if `pattern` does not occur."""
    match = re.search(re.escape(pattern).replace(r"\#", NUMBER), text)
    return [float(group) for group in match.groups()] if match else []


def iter_training_cases(draw_count):
    """Yield (dataset, grow function) `draw_count` times for each sample and algorithm, with seeded limits."""
    rng = np.random.default_rng(14)
    for name in SAMPLES:
        data = load_sample(name)
        for algorithm in [*OPTIONS_BY_ALGORITHM] * draw_count:
            chosen = rng.choice(list(LIMITS), rng.integers(3), replace=False)
            options = {str(limit): LIMITS[limit][rng.integers(len(LIMITS[limit]))] for limit in chosen}

            def grow(rows, algorithm=algorithm, options=options, **extra_options):
                tree = dt.grow(rows, algorithm, **options, **extra_options)
                return dt.prune_error_based(tree) if algorithm == "j48" else tree

            yield data, grow


def count_splits_on(tree, feature):
    return sum(
        dt.condition(tree, tree.get_children(node)[0]).feature == feature for node in np.flatnonzero(tree.is_inner)
    )


def check_node(explanation):
    """Assert each claim in the node's explanation, and return the phrases that were checked."""
    tree, text, claims = explanation.tree, render_text(nodes.explain_node_decision(explanation)), []
    limits, candidates = tree.limits, explanation.candidates
    scores = candidates[explanation.score_name][candidates["split_info"] > 0]
    allowed = scores[candidates["obstacle"] == ""]

    def has_claim(phrase):
        claims.extend([phrase] * (phrase in text))
        return phrase in text

    if has_claim("has the greatest") or has_claim("gives the least"):
        competing_scores = allowed if has_claim("Among the allowed splits") else scores
        assert scores[explanation.feature] >= competing_scores.max() - 1e-6, text
    if has_claim("No feature has any gain"):
        assert not scores.any(), text
    if has_claim("No allowed split has any gain"):
        assert allowed.max() < 1e-6, text
    if has_claim("but is not allowed"):
        assert parse_numbers("scores #, but", text) == pytest.approx([scores.max()], abs=5.1e-4)
    if has_claim("which is under ε"):
        score, limit = parse_numbers("scores #, which is under ε = #", text)
        assert score < limit == limits.epsilon
        assert score == pytest.approx(allowed.max(), abs=5.1e-4)
    if has_claim("would lower the tree's impurity"):
        rows, total, gain, decrease, limit = parse_numbers("only #/# × # = # (min_impurity_decrease = #", text)
        assert rows / total * gain == pytest.approx(decrease, abs=0.002)
        assert decrease < limit
    if has_claim("is low enough"):
        impurity, limit = parse_numbers("impurity, #, is low enough (min_impurity_split = #", text)
        assert limit >= impurity == pytest.approx(explanation.impurity, abs=5.1e-4)
    if has_claim("already has its maximum"):
        assert tree.n_leaves == limits.max_leaf_nodes
    if has_claim("would give the tree"):
        branches, leaves = parse_numbers("has # branches and would give the tree #", text)
        assert tree.n_leaves + branches - 1 == leaves > limits.max_leaf_nodes
    if has_claim("growing stopped at one"):
        assert tree.n_leaves < limits.max_leaf_nodes
    if has_claim("maximum depth"):
        assert tree.node_depth[explanation.node] == limits.max_depth
    if has_claim("too few rows to split"):
        assert explanation.share.sum() < limits.min_samples_split
    if has_claim("have one class"):
        assert len(set(tree.data.outcomes[0, explanation.rows])) == 1
    return claims


def test_node_explanation_matches_tree_and_candidates():
    case_counts, rng = Counter(), np.random.default_rng(0)
    trees = [grow(data) for data, grow in iter_training_cases(4)]
    for tree in trees:
        for node in rng.permutation(np.flatnonzero(tree.is_present))[:8]:
            case_counts.update(check_node(dt.explain(tree, node)))
    assert len(case_counts) >= 13, case_counts


def test_id_column_finding_matches_tree():
    case_counts = Counter()
    for data, grow in iter_training_cases(1):
        tree = grow(comparison.with_id_column(data.take(np.arange(min(len(data), 60))), "id"))
        text, uses = render_text(comparisons.describe_id_usage(tree)), count_splits_on(tree, "id")
        is_at_root = dt.explain(tree).feature == "id"
        assert ("splits on the id" in text) == is_at_root, text
        assert ("No node uses" in text or "does not use" in text) == (uses == 0), text
        assert parse_numbers("further down: #", text) == ([uses] if uses and not is_at_root else [])
        case_counts[is_at_root, uses > 0] += 1
    assert len(case_counts) == 3


def test_xor_finding_claims_greedy_failure_only_if_manual_tree_is_better():
    case_counts = Counter()
    for data, grow in iter_training_cases(1):
        paired = comparison.with_xor_pair(data)
        greedy = grow(paired)
        by_hand = grow(paired, edits=comparison.build_xor_edits(paired, greedy.algorithm.name))
        finding, root = comparisons.describe_xor_experiment(greedy, by_hand), dt.explain(greedy)
        text = render_text(finding.text)
        assert parse_numbers("Leaves: #, against #", text) == [greedy.n_leaves, by_hand.n_leaves]
        greedy_error, manual_error = (dt.evaluate(tree, paired).error for tree in (greedy, by_hand))
        assert ("does not show" in text) != finding.demonstrates_effect
        if finding.demonstrates_effect:
            assert manual_error < greedy_error or (manual_error == greedy_error and by_hand.n_leaves < greedy.n_leaves)
        if "no allowed split scores higher" in text:
            assert root.feature == root.best_feature
        case_counts[finding.demonstrates_effect] += 1
    assert len(case_counts) == 2


def test_trees_are_reported_equal_only_if_predictions_match():
    case_counts = Counter()
    for draw, (data, grow) in enumerate(iter_training_cases(2)):
        full_tree, subset_tree = grow(data), grow(comparison.drop_random_rows(data, 2, draw))
        text = render_text(comparisons.describe_instability(full_tree, subset_tree, data).text)
        changed = (np.asarray(dt.predict(full_tree, data)) != np.asarray(dt.predict(subset_tree, data))).sum()
        assert parse_numbers("changes for # of the table's #", text) == [changed, len(data)]
        assert not (changed and "trees are the same" in text)
        case_counts["trees are the same" in text] += 1
    assert len(case_counts) == 2


@pytest.mark.parametrize("method", ["pre", "post"])
def test_pruning_decision_text_matches_displayed_errors(method):
    case_counts = Counter()
    for seed in range(12):
        training, validation = dt.hold_out(make_random_dataset(seed, rows=40, regression=seed % 4 == 3), 0.4, seed)
        review = dt.review_by_validation(dt.grow(training, "cart"), validation.frame, method)
        for position in range(len(review)):
            _, grid, verdict = pruning_decisions.explain_pruning_decision(review, position)
            (leaf, subtree), text = (float(row[1]) for row in grid.rows), render_text(verdict)
            assert ("A leaf does better" in text or "Splitting raises" in text) == (leaf < subtree), text
            assert ("subtree does better" in text or "Splitting lowers" in text) == (leaf > subtree), text
            if not training.is_regression:
                now = dt.evaluate(review.before(position), validation.frame).error
                assert grid.rows[method == "post"][2].text.endswith(f"= {now:.1%}")
            case_counts[np.sign(leaf - subtree)] += 1
    assert len(case_counts) == 3


@pytest.mark.parametrize(
    ("url", "expected", "unexpected"),
    [
        ("compare?experiment=id&min_samples_leaf=2", "CART refuses the id", "splits on the id"),
        ("compare?data=titanic&algorithm=j48&experiment=xor", "b, which pruning raised", "scores higher"),
        ("compare?data=iris&experiment=xor", "does not show a greedy choice failing", "misses them"),
        (
            "compare?data=watermelon-missing&algorithm=j48&experiment=drop&draw=3",
            "has a missing value",
            "trees are the",
        ),
        ("compare?data=iris&experiment=rescale&rescaled=0&max_depth=1", "Neither tree splits on", "are rescaled"),
        ("grow?data=tennis&max_leaf_nodes=2", "has 3 branches and would give the tree 3 leaves", "already has"),
        (
            "grow?data=penguins&min_samples_leaf=2&node=1.1&step=99&fractional_rows=textbook",
            "island scores 0.078, but is not allowed",
            "No feature has any gain",
        ),
        ("grow?data=votes&algorithm=j48&node=0.1.1.0&step=99", "but is not allowed", "No feature has any gain"),
        ("grow?epsilon=0.42", "scores 0.41997, which is under ε = 0.42", "0.420, which"),
        ("grow?data=ten-points&min_impurity_split=0.25&step=1", "1.058 / 5 = 0.212", "Its impurity, "),
        ("prune?data=watermelon-validation&judged=0", "As a subtree 2 4/7 = 57.1%", "As a leaf 1 4/7"),
        ("prune?method=retraction&alpha=8.2648&weighed=none", "from α = 8.2647 on", "α = 8.265 on"),
        ("grow?data=ten-points&mode=build&cut=2", "x ≤ 3.5not its best split", "x ≤ 5.5 3.359"),
        ("grow?data=ten-points&step=0&edits=none*0*3.5*", "x ≤ 3.5not its best split", "x ≤ 5.5 3.359"),
    ],
)
def test_page_text_matches_its_trees(url, expected, unexpected):
    text = AppDriver(f"/{url}").text
    assert expected in text
    assert unexpected not in text


@pytest.mark.parametrize(
    ("query", "expected"), [("data=iris&experiment=xor", "misses them"), ("experiment=drop", "The trees first differ")]
)
def test_inconclusive_experiment_offers_conclusive_sample(query, expected):
    assert expected in AppDriver(f"/compare?{query}").click("Try the sample").text


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_forest_lesson_claims_hold_on_its_data(lang):
    text = AppDriver(f"/{LESSONS['forest'].page_url}&lang={lang}").text
    assert text.count("does better than" if lang == "en" else "好于") == 2


def test_forest_comparison_text_matches_errors():
    curves = {"out_of_bag": np.array([0.1]), "held_out": np.array([0.5, 0.233])}
    text = render_text(forests.describe_forest_error(load_sample("loan"), curves, {"full": 0.25, "pruned": 0.2}))
    assert "23.3%. It does better than one full tree (25.0%). It does worse than one pruned tree (20.0%)." in text


def test_exercise_states_tie_rule_and_diagnoses_tied_answers():
    # The table starts with p, and the tied leaf with q.
    exercise = dt.practice.make_exercise(make_dataset(x="aabb", twin="ccdd", y="ppqp"), "tree", 1, 1)
    root, _, tied = exercise.parts
    assert "the order of the classes is: p, q" in render_text(exercises.build_statement(exercise, None)[0])
    assert tied.mark(Option("class", "q")).slips == ("tied_class",)
    assert tied.mark(Option("class", "p")).is_right
    assert root.mark(Option("feature", "twin")).slips == ("tied_feature",)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e3, 1e7])
def test_pruning_statistics_are_short_and_sum_correctly_at_any_scale(unit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.normal(size=40), "price": rng.normal(size=40) * unit})
    scale = alpha.ruler(dt.pruning_path(dt.grow(dt.Dataset.from_frame(frame), "cart")), None, None, 0)
    for value in scale.alphas.tolist():
        stop = scale.stop(value)
        assert max(map(len, [stop.label, *stop.figures])) <= 9, stop
        total, fit, penalty = map(float, stop.figures[1:4])
        assert fit + penalty == pytest.approx(total, rel=0.002 if unit > 1 else 0.1, abs=0.002 * (unit == 1))
        assert parse_number(stop.label) == pytest.approx(value, rel=0.05, abs=0.001 * (unit == 1))
