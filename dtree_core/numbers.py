"""Format numbers for display, and parse the numbers that users type, such as 0.25, 25%, 9/14 or 1½."""

import re
import unicodedata

import numpy as np
import pandas as pd

from .arrays import Floats
from .errors import DataError

_POSITIONAL_RANGE = (1e-5, 1e16)
"""Magnitudes outside this range are written in scientific notation."""
_ROUND_HALF_UP_FACTOR = 1 + 1e-14
"""Multiplying by this makes 0.3125 round to 0.313, as by hand; Python rounds half to even."""
SECONDS_PER_DAY = 86_400


def format_significant(value: float, digits: int = 6) -> str:
    """Format `value` to `digits` significant digits, without trailing zeros and without rounding integer digits.

    Very large and very small values use scientific notation.
    """
    if value == 0:
        return "0"
    if not _POSITIONAL_RANGE[0] <= abs(value) < _POSITIONAL_RANGE[1]:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - int(np.floor(np.log10(abs(value)))))
    return np.format_float_positional(value, precision=decimals, trim="-")


def format_fixed(value: float, decimals: int = 3) -> str:
    """Format `value` to `decimals` decimals. A non-zero value below that precision gets two significant digits."""
    if value != 0 and abs(value) < 10.0**-decimals:
        return format_significant(value, 2)
    return f"{value * _ROUND_HALF_UP_FACTOR + 0.0:.{decimals}f}"


def format_count(value: float) -> str:
    """Format a row count, which missing values can make fractional, to at most two decimals.

    A positive count below 0.1 gets two significant digits instead.
    """
    if 0 < value < 0.1:
        return format_significant(value, 2)
    return np.format_float_positional(round(float(value) * _ROUND_HALF_UP_FACTOR, 2) + 0.0, trim="-")


def format_label(value: object) -> str:
    """Format a category value as text. The float 2.0 gives "2"."""
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value + 0.0, trim="-")
    return str(value)


def format_exact(value: float) -> str:
    """Format `value` as the shortest text that parses back to the same float."""
    is_positional = value == 0 or _POSITIONAL_RANGE[0] <= abs(value) < _POSITIONAL_RANGE[1]
    return np.format_float_positional(value + 0.0, trim="-") if is_positional else repr(float(value))


def format_date(days: float) -> str:
    """Format `days` since 1970-01-01 as an ISO date, with the time unless it is midnight."""
    return str(pd.Timestamp(round(days * SECONDS_PER_DAY * 1e6), unit="us")).removesuffix(" 00:00:00")


MAX_NUMBER_LENGTH, MAX_LIST_LENGTH = 100, 2_000

_DECIMAL = r"(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d{1,3})?"
_NUMBER = re.compile(
    r"(?P<sign>[+-]?)(?:(?P<integer>\d+) (?=\d+/\d+$))?"
    rf"(?P<value>{_DECIMAL})(?:/(?P<divisor>{_DECIMAL})|(?P<percent>%))?",
    re.ASCII,
)
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
# NFKC would also turn 10² into 102 and 1½ into 11/2, so only the width of a character is normalised.
_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | str.maketrans("−–。⁄÷", "--.//")
_LIST_SEPARATORS = str.maketrans("，、", ";;")
_DIGIT_COMMA = re.compile(r"(?<![\d.])[\d.]++,\d++(?:,\d++)*+")
_DIGIT_GROUP = re.compile(r"(?<![\d.])\d{1,3}(?:[ ,]0\d++)")
"""As in 1,000, 0,05 or 1 000. No count starts with a zero."""
_MIXED_OR_GROUPED = re.compile(r"\d+ (?:\d+/\d+|[¼-¾⅐-⅞])|(?P<grouped>\d{1,3}(?: \d{3})+)")


def parse_number(text: str) -> float:
    """Parse one decimal, percentage, fraction or mixed number: "25%" is 0.25, and "1½" is 1.5.

    A comma is a decimal comma. Raise DataError for any other text, or for more than `MAX_NUMBER_LENGTH` characters.
    """
    _check_length(text, MAX_NUMBER_LENGTH)
    expanded = _VULGAR_FRACTION.sub(lambda match: " " + unicodedata.normalize("NFKC", match[0]), text)
    if match := _NUMBER.fullmatch(_normalize_text(expanded).replace(",", ".")):
        divisor = 100.0 if match["percent"] else float(match["divisor"] or 1)
        if divisor and np.isfinite(value := float(match["integer"] or 0) + float(match["value"]) / divisor):
            return -value if match["sign"] == "-" else value
    raise DataError("not_a_number", value=text.strip())


def count_typed_decimals(text: str) -> int | None:
    """Count the digits after the decimal mark. Return None for a fraction, a percentage or an exponent."""
    match = re.fullmatch(r"[+-]?\d*+(?:[.,](\d*+))?", _normalize_text(text))
    return len(match[1] or "") if match else None


def parse_weights(text: str) -> Floats:
    """Parse counts or probabilities separated by commas, semicolons, colons or spaces.

    Raise DataError where a comma or a space could also be part of a number, as in "1,200, 800" or "0,5 0,25".
    """
    _check_length(text, MAX_LIST_LENGTH)
    normalized = _normalize_text(text.translate(_LIST_SEPARATORS)).strip("()[]{} ,;")
    has_other_separator = re.search("[ ;:]", normalized)
    if match := _DIGIT_GROUP.search(normalized) or (has_other_separator and _DIGIT_COMMA.search(normalized)):
        raise DataError("ambiguous_count", value=match[0])
    fields = [field.strip() for field in re.split("[,;:]", normalized)]
    words = [word for field in fields for word in (_split_field(field) if len(fields) > 1 else field.split())]
    return np.array([parse_weight(word) for word in words])


def parse_weight(text: str) -> float:
    """Parse one count or probability. Raise DataError if it is no number, negative, or ambiguous like "1,200"."""
    if re.search(r"[1-9]\d{0,2}[,，]\d{3}", text):
        raise DataError("ambiguous_count", value=text)
    try:
        weight = parse_number(text)
    except DataError as error:
        raise DataError("not_a_count", value=text) if error.code == "not_a_number" else error from None
    if weight < 0:
        raise DataError("not_a_count", value=text)
    return weight


def _split_field(field: str) -> list[str]:
    """Split the text between two commas at its spaces, unless it is a mixed number such as "1 1/2".

    Raise DataError if the spaces could separate thousands, as in "1 200".
    """
    match = _MIXED_OR_GROUPED.fullmatch(field)
    if match and match["grouped"]:
        raise DataError("ambiguous_count", value=field)
    return [field] if match else field.split()


def _check_length(text: str, max_length: int) -> None:
    if len(text) > max_length:
        raise DataError("text_too_long", limit=max_length)


def _normalize_text(text: str) -> str:
    """Return `text` with ASCII digits and signs, single spaces, and no space around "/" or before "%"."""
    return re.sub(r" ?(/) ?| (%)|(?<=[+-]) ", r"\1\2", " ".join(text.translate(_TO_ASCII).split()))
