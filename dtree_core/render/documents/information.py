"""Worked calculations of entropy, mutual information and relative entropy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtree_core import information, numbers
from dtree_core.information import conditional_entropy, entropy, information_gain
from dtree_core.render import latex
from dtree_core.render.blocks import Block, Formula, TableBlock, Text
from dtree_core.render.catalogue import format_list, t
from dtree_core.render.latex import InformationUnit, format_latex_fraction, format_latex_weight, format_result

_MAX_TABLE_ROWS, _MAX_WORKED_ROWS = 40, 4
_ROUNDED_SUM_TOLERANCE = 0.02


@dataclass(frozen=True)
class JointDistribution:
    """A joint distribution of X and Y, with its labels."""

    weights: np.ndarray  # shape (x_count, y_count)
    rows: Sequence[str]
    columns: Sequence[str]
    x: str
    y: str
    omitted_row_count: int = 0  # number of data rows omitted from `weights`
    binned_columns: Sequence[str] = ()  # names of the columns whose values were binned


def describe_weight_sum(weights: np.ndarray) -> Text:
    """Say whether `weights` are read as probabilities, as counts, or are normalised to sum to 1."""
    total = float(weights.sum())
    kind = (
        "counts" if (weights % 1 == 0).all() else "nearly_one" if abs(total - 1) <= _ROUNDED_SUM_TOLERANCE else "scaled"
    )
    return Text(f"sum.{'one' if math.isclose(total, 1) else kind}", total=numbers.format_significant(total))


def _build_entropy_formula(name: str, general: str, weights: np.ndarray, unit: InformationUnit) -> Formula:
    """Build the entropy formula of `weights`. "LOG" in `general` is replaced by the unit's logarithm."""
    terms = latex.format_entropy_terms(weights.ravel().tolist(), unit.log)
    return Formula(name, general.replace("LOG", unit.log), terms, unit.format_latex(entropy(weights)))


def build_entropy_calculation(weights: np.ndarray, unit: InformationUnit, names: Sequence[str]) -> list[Block]:
    """Build the entropy calculation of one distribution. `weights` has shape (outcome_count,)."""
    probabilities, surprisals = weights / weights.sum(), information.compute_surprisals(weights)
    max_entropy = math.log2(len(weights))
    rows = [
        [name, format_result(p), unit.format_text(bits), unit.format_text(p * bits if p else 0)]
        for name, p, bits in zip(names[:_MAX_TABLE_ROWS], probabilities, surprisals, strict=False)
    ]
    header = [t("entropy.outcome"), "p", t("entropy.information"), "p · log(1/p)"]
    blocks: list[Block] = [
        TableBlock(header, rows),
        _build_entropy_formula("H(X)", r"-\sum_i p_i LOG p_i", weights, unit),
    ]
    if not probabilities.all():
        blocks.append(Text("entropy.zero"))
    bits = entropy(weights)
    category = "certain" if bits == 0 else "uniform" if math.isclose(bits, max_entropy) else "between"
    params = {
        "entropy": unit.format_text(bits),
        "most": unit.format_text(max_entropy),
        "count": len(weights),
        "unit": unit.name,
    }
    return [Text(f"entropy.{category}", **params, share=f"{bits / (max_entropy or 1):.0%}"), *blocks]


def build_joint_table(joint: JointDistribution, unit: InformationUnit) -> list[Block]:
    """Tabulate `joint` with its marginal sums and the entropy of each row and column.

    At most `_MAX_TABLE_ROWS` rows and columns are shown. Notes on truncation, binning and omitted data rows follow.
    """
    weights, shown = joint.weights, slice(_MAX_TABLE_ROWS)

    def format_weights(row_weights: np.ndarray) -> list[str]:
        """Format the shown entries of `row_weights`, followed by the sum of all of them."""
        return [numbers.format_significant(weight, 4) for weight in (*row_weights[shown], row_weights.sum())]

    def format_entropies(distributions: np.ndarray) -> list[str]:
        return [unit.format_text(bits) for bits in information.compute_entropies(distributions)]

    rows = [
        [name, *format_weights(row_weights), entropy]
        for name, row_weights, entropy in zip(
            joint.rows[shown], weights, format_entropies(weights[shown]), strict=False
        )
    ]
    rows += [["Σ", *format_weights(weights.sum(axis=0)), ""], ["H(X|y)", *format_entropies(weights.T[shown]), "", ""]]
    blocks: list[Block] = [TableBlock([f"{joint.x} ╲ {joint.y}", *joint.columns[shown], "Σ", "H(Y|x)"], rows)]
    if max(weights.shape) > _MAX_TABLE_ROWS:
        blocks.append(Text("entropy.first_values", shown=_MAX_TABLE_ROWS))
    if joint.binned_columns:
        blocks.append(Text("entropy.binned", columns=format_list(joint.binned_columns)))
    return [*blocks, Text("entropy.left_out", count=joint.omitted_row_count)] if joint.omitted_row_count else blocks


def build_mutual_information_calculation(weights: np.ndarray, unit: InformationUnit) -> list[Block]:
    """Build the calculation I(X;Y) = H(Y) - H(Y|X). `weights` has shape (x_count, y_count)."""
    difference = (
        f"{unit.format_latex(entropy(weights.sum(axis=0)))} - {unit.format_latex(conditional_entropy(weights))}"
    )
    return [
        _build_entropy_formula("H(Y)", r"-\sum_y p(y) LOG p(y)", weights.sum(axis=0), unit),
        *_build_conditional_entropy("Y", "X", weights, unit, with_row_entropies=True),
        Formula("I(X;Y)", "H(Y) - H(Y|X)", difference, unit.format_latex(information_gain(weights))),
    ]


def build_related_entropies(weights: np.ndarray, unit: InformationUnit) -> list[Block]:
    """Build H(X), H(X|Y), H(X,Y) and two more derivations of I(X;Y). `weights` has shape (x_count, y_count)."""
    h_x, x_given_y = entropy(weights.sum(axis=1)), conditional_entropy(weights.T)
    mutual, marginal_product = (
        unit.format_latex(information_gain(weights)),
        information.compute_independent_joint(weights),
    )
    total, cells = float(weights.sum()), np.argwhere(weights > 0)
    shown_cells = cells if len(cells) <= 2 * latex.MAX_TERM_COUNT else [*cells[: latex.MAX_TERM_COUNT], cells[-1]]
    terms = [
        f"{format_latex_fraction(weights[x, y], total)}{unit.log} "
        rf"\frac{{{format_latex_weight(weights[x, y] / total)}}}{{{format_latex_weight(marginal_product[x, y])}}}"
        for x, y in shown_cells
    ]
    cellwise_result = unit.format_latex(information.relative_entropy(weights, marginal_product))
    return [
        _build_entropy_formula("H(X)", r"-\sum_x p(x) LOG p(x)", weights.sum(axis=1), unit),
        *_build_conditional_entropy("X", "Y", weights.T, unit, with_row_entropies=False),
        _build_entropy_formula("H(X,Y)", r"-\sum_{x,y} p(x,y) LOG p(x,y)", weights, unit),
        Text("entropy.three_ways"),
        Formula("I(X;Y)", "H(X) - H(X|Y)", f"{unit.format_latex(h_x)} - {unit.format_latex(x_given_y)}", mutual),
        Formula(
            "I(X;Y)",
            rf"\sum_{{x,y}} p(x,y) {unit.log} \frac{{p(x,y)}}{{p(x)p(y)}}",
            latex.join_terms(terms),
            cellwise_result,
        ),
    ]


def _build_conditional_entropy(
    variable: str, condition: str, weights: np.ndarray, unit: InformationUnit, with_row_entropies: bool
) -> list[Formula]:
    """Build H(`variable`|`condition`), where `weights` has one row for each value of `condition`.

    With `with_row_entropies`, a small table also gets the entropy formula of each non-empty row.
    """
    value, shows_rows = condition.lower(), with_row_entropies and len(weights) <= _MAX_WORKED_ROWS
    row_formulas = [
        _build_entropy_formula(f"H({variable}|{value}_{n})", "", row_weights, unit)
        for n, row_weights in enumerate(weights, 1)
        if shows_rows and row_weights.any()
    ]
    mean = latex.format_weighted_mean(
        weights.sum(axis=1).tolist(), (information.compute_entropies(weights) * unit.per_bit).tolist()
    )
    general = rf"\sum_{value} p({value}) H({variable}|{value})"
    return [
        *row_formulas,
        Formula(f"H({variable}|{condition})", general, mean, unit.format_latex(conditional_entropy(weights))),
    ]


def build_relative_entropy_calculations(
    p: np.ndarray, q: np.ndarray, unit: InformationUnit
) -> tuple[list[Block], list[Block]]:
    """Return the calculations of D(P‖Q) and of D(Q‖P)."""
    forward, reverse = information.relative_entropy(p, q), information.relative_entropy(q, p)
    relation = "same" if not forward + reverse else "symmetric" if math.isclose(forward, reverse) else "asymmetric"
    forward_blocks = _build_divergence_blocks("P", "Q", p, q, unit)
    reverse_blocks = _build_divergence_blocks("Q", "P", q, p, unit)
    return forward_blocks, [*reverse_blocks, Text(f"entropy.{relation}")]


def _build_divergence_blocks(
    true_name: str, model_name: str, p: np.ndarray, q: np.ndarray, unit: InformationUnit
) -> list[Block]:
    """Build the entropy of `p`, and its cross-entropy and relative entropy with respect to `q`."""
    cross_entropy = information.cross_entropy(p, q)
    p_symbol, q_symbol = true_name.lower(), model_name.lower()
    terms = [
        f"{format_latex_fraction(p_weight, p.sum())}{unit.log} {format_latex_fraction(q_weight, q.sum())}"
        for p_weight, q_weight in zip(p, q, strict=True)
        if p_weight
    ]
    difference = f"{unit.format_latex(cross_entropy)} - {unit.format_latex(entropy(p))}"
    divergence = unit.format_latex(information.relative_entropy(p, q))
    blocks: list[Block] = [
        Text("entropy.coding", true=true_name, model=model_name),
        _build_entropy_formula(f"H({true_name})", rf"-\sum_i {p_symbol}_i LOG {p_symbol}_i", p, unit),
        Formula(
            f"H({true_name},{model_name})",
            rf"-\sum_i {p_symbol}_i {unit.log} {q_symbol}_i",
            "-" + latex.join_terms(terms, "-"),
            unit.format_latex(cross_entropy),
        ),
        Formula(
            rf"D({true_name}\|{model_name})", f"H({true_name},{model_name}) - H({true_name})", difference, divergence
        ),
    ]
    if math.isinf(cross_entropy):
        impossible_index = int(((p > 0) & (q == 0)).argmax())
        blocks.append(Text("entropy.infinite", true=true_name, model=model_name, outcome=impossible_index + 1))
    return blocks
