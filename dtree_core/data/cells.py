"""Normalise, parse and match single cells. Exported code contains this module, so it must run on Python 3.9."""

import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime, time, timedelta, timezone
from typing import NamedTuple

FORMULA_PREFIX = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
"""Matches text that a spreadsheet would evaluate. Export prepends an apostrophe to it, and reading removes one."""
_INVISIBLE_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_ASCII_PUNCTUATION = str.maketrans("‘’“”‐–—−。", "''\"\"----.")
_INSIGNIFICANT_SUFFIX = re.compile(r"(?<=\d)\.0+$|(?<=\w)\.$")


def normalize_whitespace(text: str) -> str:
    """Return `text` for display: in NFC, with single spaces, and without invisible characters or a formula escape."""
    if text[:1] == "'" and FORMULA_PREFIX.match(text):
        text = text[1:]
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE_CHARACTERS.sub("", text)).split())


def normalize_unicode(text: str) -> str:
    """Replace full-width characters, curly quotes and dashes with their ASCII equivalents."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_ASCII_PUNCTUATION)


def normalize_spelling(text: str) -> str:
    """Return a case-sensitive key for whitespace-normalised `text`: `Yes.` equals `Ｙｅｓ`, and `2` equals `2.0`."""
    return _INSIGNIFICANT_SUFFIX.sub("", normalize_unicode(text))


def normalize_value(text: str) -> str:
    """Return a comparison key that is equal for all spellings of a value, in any letter case."""
    return normalize_spelling(normalize_whitespace(text)).lower()


def normalize_name(name: object) -> str:
    """Return a comparison key for a column name that is equal for `Sky colour` and `sky_colour`."""
    return normalize_value(str(name)).replace("_", "").replace(" ", "")


_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_SURVEY_SKIP_MARKERS = ("(跳过)", "(空)", "（跳过）", "（空）")
DEFAULT_MISSING_MARKERS = ("", "?", "？", *_SPREADSHEET_ERRORS, *_SURVEY_SKIP_MARKERS)
"""Markers that mean a missing value in a column of any type."""

AMBIGUOUS_MISSING_MARKERS = frozenset({"na", "n/a", "n.a", "nan", "nat", "null", "<na>", "\\n", "missing", "缺失"})
"""Markers in the form of `normalize_value`. They are ambiguous in a text column: `NA` may be a continent."""
_PLACEHOLDERS = {"none", "nil", "unknown", "未知", "不详", "无", "暂无", "?", "-", "--", "---", ".", "..", "...", "/"}
NUMERIC_MISSING_MARKERS = AMBIGUOUS_MISSING_MARKERS | _PLACEHOLDERS
"""Normalised markers for numeric columns. In a text column `_PLACEHOLDERS` are categories, such as `None`."""


DECIMAL_MARKS = (".", ",")
UNIT_SYMBOLS = "%$€£¥₹"
"""Unit symbols that are accepted in a column that has no unit."""

_NUMBER_PATTERN = re.compile(
    r"(?P<sign>[+-]?) ?(?P<currency>[$€£¥₹]?) ?(?P<inner_sign>[+-]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?:[eE](?P<exponent>[+-]?[0-9]{1,4}))?"
    r" ?(?P<unit>[%$€£¥°]?(?:[^\W\d]|/)*)"
)
_ACCOUNTING_NEGATIVE = re.compile(r"\(([$€£¥₹]?[0-9]+(?:(?:,[0-9]{3})*\.[0-9]+|(?:,[0-9]{3})+))\)")
"""Excel's accounting format. A bare (1) is more likely a label."""
_GROUPED_DIGITS = r"[1-9]\d{{0,2}}(?:[{}' ]\d{{3}})+"
_DECIMAL_POINT_DIGITS = re.compile(rf"(?:\d*|{_GROUPED_DIGITS.format(',')}|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.\d*)?")
_DECIMAL_COMMA_DIGITS = re.compile(rf"(?:\d*|{_GROUPED_DIGITS.format('.')})(?:,\d+)?")
_DECIMAL_POINT_TRANSLATION = str.maketrans("", "", ",' ")
_DECIMAL_COMMA_TRANSLATION = str.maketrans(",", ".", ".' ")
_MAX_NUMBER_LENGTH = 400
CLOCK_UNIT = ":"
"""The unit of a time of day or a duration, whose value is in hours."""
_CLOCK_PATTERN = re.compile(
    r"(-?)(上午|下午)? ?([0-9]{1,5}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?([ap]m)?", re.IGNORECASE
)


class ParsedNumber(NamedTuple):
    """A cell's value with a decimal point and with a decimal comma. A value is NaN if that mark is impossible."""

    with_point: float
    with_comma: float
    unit: str

    @property
    def decimal(self) -> str | None:
        """The decimal mark if only one is possible; otherwise None."""
        return "," if math.isnan(self.with_point) else "." if math.isnan(self.with_comma) else None

    @property
    def is_ambiguous(self) -> bool:
        """Whether both decimal marks are possible and give different values, as for `1,234`."""
        return self.decimal is None and self.with_point != self.with_comma

    def get_value(self, decimal: str) -> float:
        """Return the value with the only possible decimal mark, or with `decimal` if both are possible."""
        return self.with_point if (self.decimal or decimal) == "." else self.with_comma


def parse_numeric_cell(text: str) -> ParsedNumber | None:
    """Parse whitespace-normalised text such as `-1,234.5`, `12,5 %`, `$3` or `7:30`; return None for other text.

    A percentage becomes a fraction, and a time becomes hours.
    """
    if len(text) > _MAX_NUMBER_LENGTH:
        return None
    negative = _ACCOUNTING_NEGATIVE.fullmatch(text := normalize_unicode(text))
    match = _NUMBER_PATTERN.fullmatch(f"-{negative[1]}" if negative else text)
    if match is None:
        return _parse_clock(text)
    sign, currency, inner_sign, digits, exponent, unit = match.groups("0")
    with_point, with_comma = _DECIMAL_POINT_DIGITS.fullmatch(digits), _DECIMAL_COMMA_DIGITS.fullmatch(digits)
    if (sign and inner_sign) or not (with_point or with_comma):
        return None
    # Moving the exponent keeps 12.3% exactly 0.123, which a division would not.
    sign, scale = sign or inner_sign, f"e{int(exponent) - 2 * (unit == '%')}"
    point = float(sign + digits.translate(_DECIMAL_POINT_TRANSLATION) + scale) if with_point else math.nan
    comma = float(sign + digits.translate(_DECIMAL_COMMA_TRANSLATION) + scale) if with_comma else math.nan
    return None if math.isinf(point) or math.isinf(comma) else ParsedNumber(point, comma, currency + unit)


def _parse_clock(text: str) -> ParsedNumber | None:
    """Parse a time of day or a duration, such as `7:30`, `7:30 PM` or `26:00:15`, into hours."""
    if not (match := _CLOCK_PATTERN.fullmatch(text)):
        return None
    sign, prefix, hours, minutes, seconds, suffix = match.groups("")
    hour = int(hours)
    if period := prefix or suffix.lower():
        hour = hour % 12 + 12 * (period in ("下午", "pm"))
    value = (hour * 3600 + int(minutes) * 60 + float(seconds or 0)) / (-3600 if sign else 3600)
    return ParsedNumber(value, value, CLOCK_UNIT)


_TIME = r"(?:(?:t|,? )(\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[+-]\d\d:?(?:\d\d)?)?))?"
_DAY, _MONTH = r"\d\d?(?:st|nd|rd|th)?", r"(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED = (
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{date}{_TIME}", re.ASCII | re.IGNORECASE)
    for date in (
        r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号]?",
        # With a short year, 1.2.10 is more likely a version and 5-10-15 a code.
        r"(?=\d\d\D\d\d|\d+/|.*\d{4})(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)",
        rf"({_DAY}\.?[- /]?{_MONTH}|{_MONTH}[- ]{_DAY}\b),?[- /]?(\d{{4}}|\d\d)",
    )
)


def normalize_date(text: str, day_first: bool | None = None) -> str | None:
    """Rewrite a date in an unambiguous format; return None for other text. A two-digit year is in 1950 to 2049.

    `day_first` applies only if the day and the month are both at most 12; None means month first. The result is not
    validated, and keeps a month's name.
    """
    text = normalize_unicode(text)
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, time = match.groups("")
    elif match := _YEAR_LAST.fullmatch(text):
        month, _, day, year, time = match.groups("")
        if int(month) > 12 or (day_first and int(day) <= 12):
            month, day = day, month
    elif match := _MONTH_NAMED.fullmatch(text):
        return f"{match[1].replace('-', ' ')} {_expand_year(match[2])} {match[3] or ''}".strip().upper()
    else:
        return None
    return f"{_expand_year(year)}-{month:0>2}-{day:0>2} {time}".strip().upper()


def detect_day_first(text: str) -> bool | None:
    """Return whether a date such as 31/01/2024 has the day first; None if `text` does not determine the order."""
    match = _YEAR_LAST.fullmatch(normalize_unicode(text))
    return int(match[1]) > 12 if match and (int(match[1]) > 12) != (int(match[3]) > 12) else None


def _expand_year(year: str) -> str:
    """Return `year` with four digits. A two-digit year is in 1950 to 2049."""
    return year if len(year) == 4 else ("20" if year < "50" else "19") + year


def to_hours(value: time | timedelta) -> float:
    """Convert a time of day or a duration to hours, as its text in a file is read."""
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second, microseconds=value.microsecond)
    return value.total_seconds() / 3600


class Matcher:
    """Converts raw values for one training column of numbers, dates or `categories`.

    For a binned column, `categories` are the labels of the intervals between `edges`. `missing` lists additional
    missing-value markers.
    """

    def __init__(
        self,
        categories: Sequence[str] | None = None,
        edges: Sequence[float] = (),
        is_date: bool = False,
        unit: str = "",
        decimal: str = ".",
        day_first: bool | None = None,
        missing: Sequence[str] = (),
    ) -> None:
        self.categories, self.edges, self.is_date = categories, edges, is_date
        self.unit, self.decimal, self.day_first = unit, decimal, day_first
        self.known_categories = set(categories or ())
        self.missing_keys = {self._compute_key(marker) for marker in (*DEFAULT_MISSING_MARKERS, *missing)}
        self._category_by_key: dict[object, str | None] = {}

    def match(self, value: object) -> float | str | None:
        """Convert `value` to a number, days since 1970 or a category; return None if it is missing.

        An unknown category is returned as its normalised text. Raise ValueError if the column holds numbers or dates
        and `value` is not one. A number or a date in a binned column is returned as the label of its bin.
        """
        if value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>")):
            return None
        if str(value) in self.known_categories:
            return str(value)
        if (text := normalize_whitespace(str(value))) in self.known_categories:
            return text
        value_key = self._compute_key(text, "" if isinstance(value, str) else ".")
        if value_key in self.missing_keys:
            return None
        if self.categories is not None and not self.edges:
            return self._match_category(text, value_key)
        if normalize_value(text) in NUMERIC_MISSING_MARKERS:
            return None
        number = self._parse_days(text) if self.is_date else self._parse_number(value, text)
        return self.categories[bisect_left(self.edges, number)] if self.categories else number

    def _compute_key(self, text: str, decimal: str = "") -> object:
        """Return a comparison key that is equal for `01`, `1` and `1.0`, and for `TRUE` and `true`."""
        if text.isdecimal() and len(text) < 100:
            return int(text), ""  # A float would lose the last digits of a long code.
        if parsed := parse_numeric_cell(text):
            return parsed.get_value(decimal or self.decimal), parsed.unit.lower()
        return normalize_value(normalize_date(text) or text).removesuffix(" 00:00:00")

    def _match_category(self, text: str, value_key: object) -> str | None:
        """Return the category whose key is `value_key`, None if `text` marks a missing value, or else `text`."""
        if not self._category_by_key:
            # Categories with one key, such as `Aa` and `aa`, must match exactly.
            for category in self.known_categories:
                category_key = self._compute_key(normalize_whitespace(category))
                self._category_by_key[category_key] = None if category_key in self._category_by_key else category
        is_missing_number = normalize_value(text) in NUMERIC_MISSING_MARKERS and all(
            isinstance(category_key, tuple) for category_key in self._category_by_key
        )
        return self._category_by_key.get(value_key) or (
            None if is_missing_number or normalize_value(text) in AMBIGUOUS_MISSING_MARKERS else text
        )

    def _parse_number(self, value: object, text: str) -> float:
        """Convert `value`, whose normalised form is `text`, to a float. A time or a duration becomes hours.

        Raise ValueError unless a string is a number with no unit or the column's unit. A column without a unit also
        accepts `UNIT_SYMBOLS`.
        """
        if not isinstance(value, str):
            return to_hours(value) if isinstance(value, (time, timedelta)) else float(value)  # type: ignore[arg-type]
        if not (parsed := parse_numeric_cell(text)) or parsed.unit not in (
            ("", self.unit) if self.unit else ("", *UNIT_SYMBOLS)
        ):
            raise ValueError(f"{text!r} is not a number")
        return parsed.get_value(self.decimal)

    def _parse_days(self, text: str) -> float:
        """Parse a date into days since 1970, or raise ValueError. A time without a zone is in UTC."""
        if not (normalized := normalize_date(text, self.day_first)):
            raise ValueError(f"{text!r} is not a date")
        try:
            timestamp = datetime.fromisoformat(normalized)
        except ValueError:
            import pandas  # Exported code needs it only here, for a month's name or a time such as 8:05 PM.

            timestamp = pandas.Timestamp(normalized)
        return timestamp.replace(tzinfo=timestamp.tzinfo or timezone.utc).timestamp() / 86400
