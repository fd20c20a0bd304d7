"""The notation of each criterion, and the worked calculation of a node's impurity and of a split."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from dtree_core import criteria, numbers
from dtree_core.criteria import Criterion
from dtree_core.data.schema import Schema
from dtree_core.explanation.calculation import SplitCalculation
from dtree_core.model.node import Node
from dtree_core.model.statistics import StoredStatistics
from dtree_core.render import latex
from dtree_core.render.blocks import Block, Cell, Formula, TableBlock, Text, build_markup_cell
from dtree_core.render.catalogue import t
from dtree_core.render.drawing.colors import assign_class_colors
from dtree_core.render.latex import format_latex_fraction, format_latex_result, format_latex_weight, format_result


@dataclass(frozen=True)
class Notation:
    name: str  # symbol of the impurity, as plain text
    cost: str  # symbol of a leaf's impurity in C(T), as LaTeX
    formula: str = ""  # LaTeX definition of the impurity; "SET" is a placeholder for the row set
    format_terms: Callable[[Iterable[float]], str] | None = None  # expands `formula` for given class weights
    split_impurity: str = "{name}({rows},A)"  # symbol of the impurity after a split
    gain: str = r"\Delta(D,A)"
    has_gain_ratio: bool = False
    is_likelihood: bool = False  # whether C(T) is exactly the negative log-likelihood

    @property
    def symbol(self) -> str:
        """`name` in LaTeX."""
        return self.name if len(self.name) == 1 else rf"\mathrm{{{self.name}}}"


NOTATIONS = {
    criteria.ENTROPY: Notation(
        "H",
        "H",
        r"-\sum_k \frac{|C_k|}{|SET|}\log_2\frac{|C_k|}{|SET|}",
        latex.format_entropy_terms,
        split_impurity="{name}({rows}|A)",
        gain="g(D,A)",
        has_gain_ratio=True,
        is_likelihood=True,
    ),
    criteria.GINI: Notation(
        "Gini", r"\mathrm{Gini}", r"1 - \sum_k \left(\frac{|C_k|}{|SET|}\right)^2", latex.format_gini_terms
    ),
    criteria.ERROR_RATE: Notation("e", "e"),
    criteria.SQUARED_ERROR: Notation("SE", r"\mathrm{MSE}", r"\sum_{x \in SET} (y - \bar y)^2"),
}


def get_gain_name(criterion: Criterion) -> str:
    """Return the localised name of the decrease in impurity under `criterion`."""
    return t(f"decrease.{criterion.name}")


def format_split_impurity_name(criterion: Criterion) -> str:
    """Return the plain-text symbol of the impurity after a split, such as H(D|A)."""
    notation = NOTATIONS[criterion]
    return notation.split_impurity.format(name=notation.name, rows="D")


_MAX_LISTED_BRANCHES, _MAX_WORKED_BRANCHES, _MAX_LISTED_CLASSES = 30, 6, 8


def build_impurity_formula(
    data: Schema,
    criterion: Criterion,
    statistics: StoredStatistics,
    index: int = 0,
    name: str = "D",
    with_definition: bool = True,
) -> Formula:
    """Build H(D), Gini(D) or the sum of squared errors for row `index` of `statistics`. `name` replaces D."""
    notation = NOTATIONS[criterion]
    symbols = notation.formula.replace("SET", name) if with_definition and len(data.targets) == 1 else ""
    left_side = f"{notation.symbol}({name})"
    if not notation.format_terms:
        return Formula(
            left_side, symbols, result=format_latex_result(statistics.weight[index] * statistics.impurity[index])
        )
    target_terms = [
        notation.format_terms(statistics.value[index, class_slice].tolist()) for class_slice in data.class_slices
    ]
    substituted = (
        target_terms[0]
        if len(target_terms) == 1
        else rf"\frac{{1}}{{{len(target_terms)}}} \times (({') + ('.join(target_terms)}))"
    )
    return Formula(left_side, symbols, substituted, format_latex_result(statistics.impurity[index]))


def build_node_impurity_formula(node: Node, name: str = "D", with_definition: bool = True) -> Formula:
    return build_impurity_formula(
        node.tree.schema, node.tree.criterion, node.tree.statistics, node.id, name, with_definition
    )


def build_split_calculation(
    data: Schema, calculation: SplitCalculation, with_gain_ratio: bool = True, with_parent_impurity: bool = True
) -> list[Block]:
    """Build the calculation of a split, from its branch table to its gain and, for entropy, its gain ratio.

    Without `with_parent_impurity`, the impurity before the split is shown only if the feature has missing values.
    """
    known_symbol = r"\tilde D" if calculation.unknown_weight else "D"
    blocks: list[Block] = [build_branch_table(data, calculation)]
    if calculation.unknown_weight:
        text = Text(
            "work.known",
            known=numbers.format_count(calculation.known_weight),
            all=numbers.format_count(calculation.weight),
        )
        blocks.append(text.append_sentence("work.small_parts") if calculation.has_indivisible_fractions else text)
    if calculation.n_cuts:
        blocks.append(_describe_c45_threshold(data, calculation))
    if len(data.targets) > 1:
        blocks.append(Text("work.several_targets"))
    if with_parent_impurity or calculation.unknown_weight:
        blocks.append(build_impurity_formula(data, calculation.criterion, calculation.known, name=known_symbol))
    if len(calculation.branches) <= _MAX_WORKED_BRANCHES and not data.is_regression:
        impure_indices = [index for index in range(len(calculation.branches)) if calculation.parts.impurity[index]]
        blocks += [
            build_impurity_formula(data, calculation.criterion, calculation.parts, index, f"D_{{{index + 1}}}", False)
            for index in impure_indices
        ]
    blocks += (
        build_squared_error_formulas(calculation, known_symbol)
        if data.is_regression
        else [build_split_impurity_formula(calculation, known_symbol), build_gain_formula(calculation, known_symbol)]
    )
    if with_gain_ratio and NOTATIONS[calculation.criterion].has_gain_ratio:
        blocks += build_gain_ratio_formulas(calculation)
    return blocks


def _describe_c45_threshold(data: Schema, calculation: SplitCalculation) -> Text:
    """Describe C4.5's two rules for numeric features: the gain penalty, and lowering the threshold to a data value."""
    text = Text("work.penalty", cuts=calculation.n_cuts, weight=numbers.format_count(calculation.weight))
    midpoint, threshold = (
        numbers.format_significant(sum(calculation.adjacent_values) / 2, 10),
        calculation.branches[0].values[0],
    )
    if calculation.feature not in data.date_columns and float(threshold) < float(midpoint):
        text.append_sentence("work.lowered", middle=midpoint, threshold=threshold)
    return text


def build_branch_table(data: Schema, calculation: SplitCalculation) -> TableBlock:
    """Tabulate the weight, class counts or mean, and impurity of each branch."""
    statistics, has_many_classes = calculation.parts, len(data.classes) > _MAX_LISTED_CLASSES
    value_headers: Sequence[str | Cell] = (
        [t("work.mean")] if data.is_regression else [] if has_many_classes else build_class_cells(data)
    )
    name = NOTATIONS[calculation.criterion].name
    rows: list[list[str | Cell]] = []
    for index, branch in enumerate(calculation.branches[:_MAX_LISTED_BRANCHES]):
        values = [] if has_many_classes else [numbers.format_count(weight) for weight in statistics.value[index]]
        branch_impurity = statistics.impurity[index]
        if data.is_regression:
            values = [", ".join(numbers.format_significant(mean, 5) for mean in statistics.value[index])]
            branch_impurity *= statistics.weight[index]
        label = build_markup_cell(f"D<sub>{index + 1}</sub>")
        rows.append(
            [
                label,
                branch.predicate,
                numbers.format_count(statistics.weight[index]),
                *values,
                format_result(branch_impurity),
            ]
        )
    if len(calculation.branches) > len(rows):
        rows.append(
            [
                "…",
                t("work.more_branches", count=len(calculation.branches) - len(rows)),
                *[""] * (len(value_headers) + 2),
            ]
        )
    header = [
        "",
        calculation.feature,
        build_markup_cell("|D<sub>i</sub>|"),
        *value_headers,
        build_markup_cell(f"{name}(D<sub>i</sub>)"),
    ]
    return TableBlock(header, rows, css_class="branches")


def build_class_cells(data: Schema) -> list[Cell]:
    """Return a header cell for each class, with its colour."""
    return [Cell(name, color=color) for name, color in zip(data.classes, assign_class_colors(data), strict=True)]


def build_split_impurity_formula(calculation: SplitCalculation, known_symbol: str = "D") -> Formula:
    """Build the weighted mean impurity of the branches. `known_symbol` denotes the rows with a known value."""
    name = NOTATIONS[calculation.criterion].symbol
    return Formula(
        _format_split_impurity_symbol(calculation, known_symbol),
        rf"\sum_i \frac{{|D_i|}}{{|{known_symbol}|}} {name}(D_i)",
        latex.format_weighted_mean(calculation.parts.weight.tolist(), calculation.parts.impurity.tolist()),
        format_latex_result(calculation.after),
    )


def _format_split_impurity_symbol(calculation: SplitCalculation, known_symbol: str) -> str:
    notation = NOTATIONS[calculation.criterion]
    return notation.split_impurity.format(name=notation.symbol, rows=known_symbol)


def build_gain_formula(calculation: SplitCalculation, known_symbol: str = "D") -> Formula:
    """Build the decrease in impurity, with the corrections for missing values and C4.5's threshold penalty."""
    parent_symbol = f"{NOTATIONS[calculation.criterion].symbol}({known_symbol})"
    general = f"{parent_symbol} - {_format_split_impurity_symbol(calculation, known_symbol)}"
    substituted = f"{format_latex_result(calculation.before)} - {format_latex_result(calculation.after)}"
    if calculation.unknown_weight:
        general = rf"\frac{{|\tilde D|}}{{|D|}} ({general})"
        substituted = rf"{format_latex_fraction(calculation.known_weight, calculation.weight)} \times ({substituted})"
    if calculation.n_cuts:
        general += r" - \frac{\log_2 q}{W}"
        substituted += rf" - \frac{{\log_2 {calculation.n_cuts}}}{{{format_latex_weight(calculation.weight)}}}"
    return Formula(NOTATIONS[calculation.criterion].gain, general, substituted, format_latex_result(calculation.gain))


def build_gain_ratio_formulas(calculation: SplitCalculation) -> list[Formula]:
    """Build the formulas of the split information and the gain ratio."""
    general = r"-\sum_i \frac{|D_i|}{|D|}\log_2\frac{|D_i|}{|D|}"
    quotient = rf"\frac{{{format_latex_result(calculation.gain)}}}{{{format_latex_result(calculation.split_info)}}}"
    return [
        Formula(
            "H_A(D)",
            general,
            latex.format_entropy_terms(calculation.group_weights.tolist()),
            format_latex_result(calculation.split_info),
        ),
        Formula("g_R(D,A)", r"\frac{g(D,A)}{H_A(D)}", quotient, format_latex_result(calculation.gain_ratio)),
    ]


def build_squared_error_formulas(calculation: SplitCalculation, known_symbol: str = "D") -> list[Formula]:
    """Build the sum of squared errors after a regression split, and its decrease per unit of weight."""
    error_before = format_latex_result(calculation.known_weight * calculation.before)
    error_after = format_latex_result(calculation.known_weight * calculation.after)
    branch_terms = latex.join_terms(
        [format_latex_result(error) for error in calculation.parts.weight * calculation.parts.impurity]
    )
    symbols = rf"\mathrm{{SE}}({known_symbol},A)"
    general = rf"\frac{{\mathrm{{SE}}({known_symbol}) - {symbols}}}{{|D|}}"
    return [
        Formula(symbols, r"\sum_i \mathrm{SE}(D_i)", branch_terms, error_after),
        Formula(
            r"\Delta(D,A)",
            general,
            rf"\frac{{{error_before} - {error_after}}}{{{format_latex_weight(calculation.weight)}}}",
            format_latex_result(calculation.gain),
        ),
    ]
