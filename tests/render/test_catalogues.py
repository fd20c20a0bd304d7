import ast
import re
from string import Formatter

import pytest

import dtree_core as dt
from app import PAGES
from dtree_core.course.lessons import LESSONS
from dtree_core.criteria import CRITERIA
from dtree_core.io.options import SEPARATORS
from dtree_core.messages import format_message
from dtree_core.model.training import ALGORITHMS, StopReason
from dtree_core.pruning.review import Action
from dtree_core.render.catalogue import LANGUAGES, load_catalogue
from pages.ui.state.settings import REGISTRY, SAMPLE_DIRECTORY, SAMPLES
from tests.support.source import list_syntax_nodes

ENGLISH, CHINESE = load_catalogue("en"), load_catalogue("zh")
TRANSLATIONS = [code for code in LANGUAGES if code != "en"]
MESSAGE_KEYS = [key for key, value in ENGLISH.items() if isinstance(value, str)]


def parse_placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("code", TRANSLATIONS)
def test_each_language_has_the_same_keys_and_fields_as_english(code):
    assert ENGLISH.keys() == load_catalogue(code).keys()
    assert [
        key for key in MESSAGE_KEYS if parse_placeholders(ENGLISH[key]) != parse_placeholders(load_catalogue(code)[key])
    ] == []


def test_chinese_catalogue_has_no_untranslated_words():
    untranslated = {CHINESE[key] for key in MESSAGE_KEYS if not re.search("[一-鿿]", CHINESE[key])}
    words = {word for text in untranslated for word in re.findall("[A-Za-z]{2,}", re.sub(r"\{\w+\}", "", text))}
    assert words <= {"ID", "CART", "LaTeX", "Graphviz", "DOT"}


def collect_string_literals():
    constants = {node.value for node in list_syntax_nodes("dtree_core", "pages") if isinstance(node, ast.Constant)}
    return {text for text in constants if isinstance(text, str)}


def iter_key_patterns():
    """Yield a regex for each key that the code can construct. An f-string field matches only codes in the source."""
    codes = {text.rpartition(".")[2] for text in collect_string_literals() if re.fullmatch(r"[\w.]*\w", text)}
    codes |= {member.name.lower() for enum in (StopReason, Action) for member in enum} | {*SAMPLES, *LESSONS}
    codes |= {sample.licence for sample in SAMPLES.values()} | {separator.encode().hex() for separator in SEPARATORS}
    codes |= {f"{kind}_{name}" for kind in ("search", "decrease") for name in (*CRITERIA, *ALGORITHMS)}
    field_pattern = f"(?:{'|'.join(filter(None, codes))}|\\d|)"
    for node in list_syntax_nodes("dtree_core", "pages"):
        if isinstance(node, ast.JoinedStr) and re.match(r"f.[a-z_]+\.", ast.unparse(node)):
            yield "".join(
                re.escape(part.value) if isinstance(part, ast.Constant) else field_pattern for part in node.values
            )
        elif isinstance(node, ast.Call) and (table := re.match(r"translate_labels\('(\w+)'", ast.unparse(node))):
            yield rf"{table[1]}\.{field_pattern}"
    yield from (rf"{table}\.{field_pattern}" for table in ("rate", "mse"))
    yield from (rf"page\.{name}" for name in PAGES)
    # A control's options are named under the name of its setting.
    for name, setting in REGISTRY.items():
        yield from (rf"{name}\.{re.escape(str(choice))}" for choice in setting.codec.choices)


def find_unused_keys(keys):
    string_literals, patterns = collect_string_literals(), list(iter_key_patterns())
    return [
        key
        for key in keys
        if key not in string_literals
        and not any(re.fullmatch(pattern, key) for pattern in patterns if pattern.startswith(key.split(".")[0] + "\\."))
    ]


def test_keys_used_in_source_exist():
    calls = [node for node in list_syntax_nodes("dtree_core", "pages") if isinstance(node, ast.Call) and node.args]
    keys = {
        call.args[0].value
        for call in calls
        if re.search(r"\b(t|Text|append_sentence|get_entry|messages\.format_markdown)$", ast.unparse(call.func))
        and isinstance(call.args[0], ast.Constant)
    }
    assert len(keys) > 300
    assert keys - ENGLISH.keys() == set()


def test_every_entry_is_used():
    assert find_unused_keys(ENGLISH) == []


def test_unused_key_is_detected_in_every_table():
    keys = sorted({f"{key.split('.')[0]}.this_key_is_never_used" for key in ENGLISH})
    assert find_unused_keys(keys) == keys


def test_every_stop_reason_has_message():
    assert {f"leaf.{reason.code}" for reason in StopReason if reason} <= ENGLISH.keys()
    assert {f"obstacle.{reason.code}" for reason in StopReason if 0 < reason < StopReason.EMPTY} <= ENGLISH.keys()


@pytest.mark.parametrize("code", TRANSLATIONS)
def test_stories_have_same_shape_in_every_language(code):
    def compute_shape(story):
        return [len(feature) for feature in story["features"]], story["amounts"]

    assert list(map(compute_shape, ENGLISH["story.all"])) == list(map(compute_shape, load_catalogue(code)["story.all"]))


@pytest.mark.parametrize("name", sorted({sample.file for sample in SAMPLES.values() if sample.file}))
@pytest.mark.parametrize("code", TRANSLATIONS)
def test_sample_has_same_data_in_every_language(name, code):
    english, translated = (dt.load(SAMPLE_DIRECTORY / name.format(lang=lang)) for lang in ("en", code))
    assert len(english.features) == len(english.frame.columns) - 1
    assert english.matrix == pytest.approx(translated.matrix, nan_ok=True)
    assert english.outcomes.tolist() == translated.outcomes.tolist()
    assert not [note for note in (*english.notes, *translated.notes) if note.warning]


@pytest.mark.parametrize(
    ("language", "forms", "expected"),
    [
        (
            "en",
            "leaf|leaves",
            {0: "leaves", 1: "leaf", "1.0": "leaves", 21: "leaves", "1,001": "leaves", "…": "leaves"},
        ),
        ("ru", "лист|листа|листьев|листа", {1: "лист", 2: "листа", 5: "листьев", 21: "лист"}),
    ],
)
def test_plural_form_agrees_with_count(language, forms, expected):
    assert {count: format_message(f"{{n:{forms}}}", {"n": count}, language) for count in expected} == expected


def test_error_message_has_singular_noun():
    assert "Line 3 has 1 field where" in str(dt.DataError("ragged_row", line=3, count=1, expected=2))
