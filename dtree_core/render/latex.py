"""Format numbers and sums as LaTeX or plain text."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dtree_core import numbers

from .catalogue import t

MAX_TERM_COUNT = 10
LOG2 = r"\log_2"
_POSITIONAL_RANGE = (1e-4, 1e7)
_MAX_DIGITS = 17


def _convert_exponent_to_latex(text: str) -> str:
    """Convert exponents such as "e-05" in `text` to LaTeX powers of ten."""
    return re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text)


def format_latex_result(number: float) -> str:
    """Format a final or intermediate result as LaTeX, to three decimals as in the textbooks."""
    if math.isinf(number):
        return r"\infty"
    return _convert_exponent_to_latex(
        format_result(number) if abs(number) < _POSITIONAL_RANGE[1] else format_compact(number, 7)
    )


def format_result(number: float) -> str:
    """Format a result as plain text of at most nine characters, to three decimals unless it is large."""
    if abs(number) >= 1e4:
        return format_compact(number, 5 if abs(number) < _POSITIONAL_RANGE[1] else 4)
    return numbers.format_fixed(number) if number else "0"


def format_compact(number: float, digits: int) -> str:
    """Format `number` to `digits` significant digits, in scientific notation outside `_POSITIONAL_RANGE`."""
    if number == 0 or _POSITIONAL_RANGE[0] <= abs(number) < _POSITIONAL_RANGE[1]:
        return numbers.format_significant(number, digits)
    return re.sub(r"\.?e\+?", "e", np.format_float_scientific(number, digits - 1, trim="-", exp_digits=1))


def format_result_satisfying(predicate: Callable[[float], bool], number: float) -> str:
    """Format `number` with enough digits that the rounded value satisfies `predicate`.

    If no precision does, return the default format.
    """
    texts = (format_result(number), *(format_compact(number, digits) for digits in range(4, _MAX_DIGITS)))
    return next((text for text in texts if predicate(float(text))), texts[0])


def format_distinct_results(first: float, second: float) -> tuple[str, str]:
    """Format two numbers with enough digits to distinguish them, unless `math.isclose` holds for them."""
    for digits in range(4, _MAX_DIGITS):
        texts = format_compact(first, digits), format_compact(second, digits)
        if texts[0] != texts[1] or math.isclose(first, second):
            break
    return texts


def format_latex_factor(number: float, multiplier: float) -> str:
    """Format `number` as LaTeX, with enough digits that its product with `multiplier` is correct to three decimals."""
    if number < 1e-3:
        return _convert_exponent_to_latex(numbers.format_significant(number, 4))
    if number >= _POSITIONAL_RANGE[1]:
        return format_latex_result(number)
    return np.format_float_positional(number, 3 + math.ceil(math.log10(max(multiplier, 1))), trim="-")


def format_latex_weight(number: float) -> str:
    """Format a count, weight or probability as LaTeX, without trailing zeros."""
    return _convert_exponent_to_latex(numbers.format_significant(number, 4))


def format_latex_fraction(numerator: float, denominator: float) -> str:
    """Format a LaTeX fraction, or only `numerator` if `denominator` is 1."""
    return (
        format_latex_weight(numerator)
        if math.isclose(denominator, 1)
        else rf"\frac{{{format_latex_weight(numerator)}}}{{{format_latex_weight(denominator)}}}"
    )


def join_terms(terms: Sequence[str], sign: str = "+") -> str:
    """Join `terms` with `sign`, replacing the middle ones by an ellipsis if there are more than `MAX_TERM_COUNT`."""
    shown = terms if len(terms) <= MAX_TERM_COUNT else [*terms[: MAX_TERM_COUNT - 3], r"\cdots", terms[-1]]
    return f" {sign} ".join(shown)


def format_entropy_terms(weights: Iterable[float], log: str = LOG2) -> str:
    """Expand −Σ p·log p in LaTeX for the class `weights`, omitting zero weights because 0·log 0 = 0."""
    positive_weights = [weight for weight in weights if weight > 0]
    probabilities = [format_latex_fraction(weight, sum(positive_weights)) for weight in positive_weights]
    return "-" + join_terms([f"{probability}{log} {probability}" for probability in probabilities], "-")


def format_gini_terms(weights: Iterable[float]) -> str:
    """Expand 1 − Σ p² in LaTeX for the class `weights`, omitting zero weights."""
    positive_weights = [weight for weight in weights if weight > 0]
    return "1 - " + join_terms(
        [rf"\left({format_latex_fraction(weight, sum(positive_weights))}\right)^2" for weight in positive_weights], "-"
    )


def format_weighted_mean(weights: Sequence[float], values: Sequence[float]) -> str:
    """Expand the weighted mean of `values` in LaTeX, omitting zero weights."""
    pairs = zip(weights, values, strict=True)
    return join_terms(
        [
            rf"{format_latex_fraction(weight, sum(weights))} \times {format_latex_result(term_value)}"
            for weight, term_value in pairs
            if weight > 0
        ]
    )


@dataclass(frozen=True)
class InformationUnit:
    """A unit of information. `code` is "bits" or "nats"."""

    code: str

    @property
    def log(self) -> str:
        """The LaTeX logarithm for this unit's base."""
        return LOG2 if self.code == "bits" else r"\ln"

    @property
    def name(self) -> str:
        return t(f"unit.{self.code}")

    @property
    def per_bit(self) -> float:
        """The size of one bit in this unit."""
        return 1.0 if self.code == "bits" else math.log(2)

    def format_latex(self, bits: float) -> str:
        """Convert `bits` to this unit and format it as LaTeX."""
        return format_latex_result(bits * self.per_bit)

    def format_text(self, bits: float) -> str:
        """Convert `bits` to this unit and format it as plain text."""
        return format_result(bits * self.per_bit) if math.isfinite(bits) else "∞"
