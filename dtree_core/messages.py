"""Fill a message template with parameters, choosing plural forms by the CLDR rules of its language."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cache

from babel import Locale
from babel.plural import PluralRule

_PLURAL_FIELD = re.compile(r"\{(\w+):([^{}|]*(?:\|[^{}|]*)+)\}")
_PLURAL_CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_COUNT = re.compile(r"\d{1,18}(?:\.\d{1,18})?")


def format_message(template: str, params: Mapping[str, object], language: str = "en") -> str:
    """Return `template` with each `{name}` replaced by its value in `params`.

    `{name:row|rows}` gives the form that agrees with the count `name`. It lists one form for each plural category that
    `language` has, in CLDR's order: one|other for English, and one|few|many|other for Russian.
    """

    def select_form(match: re.Match[str]) -> str:
        forms, count = match[2].split("|"), str(params[match[1]]).replace(",", "")
        if not _COUNT.fullmatch(count):
            return forms[-1]
        rule = _load_plural_rule(language)
        categories = [category for category in _PLURAL_CATEGORIES if category in rule.tags or category == "other"]
        return forms[min(categories.index(rule(Decimal(count))), len(forms) - 1)]

    return _PLURAL_FIELD.sub(select_form, template).format(**params)


@cache
def _load_plural_rule(language: str) -> PluralRule:
    return Locale.parse(language.replace("-", "_")).plural_form
