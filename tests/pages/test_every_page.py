import re

import pytest

from app import PAGES
from dtree_core.course.lessons import LESSONS
from pages.ui.state.settings import REGISTRY, SAMPLES
from tests.support.app import AppDriver
from tests.support.tables import ROOT

UPLOADS = ROOT / "tests" / "io" / "uploads"
VIEWS = {
    "data": ["show=table", "show=columns", "show=ranking", "show=reading", "show=test"],
    "entropy": ["topic=one", "topic=joint", "topic=joint&from=typed&unit=nats", "topic=two"],
    "grow": ["work=cuts", "step=1&work=code", "step=999999&order=best&work=latex", "mode=guess", "mode=build&finish=1"],
    "prune": ["alpha=1.5&cv=1&folds=2", "method=retraction&cost=error", "method=merge&alpha=0.3",
              "method=pre&holdout=30&judged=0", "method=post&holdout=30", "method=error_based&judged=1"],
    "compare": [
        *("folds=2", "experiment=id", "experiment=rescale", "experiment=xor"),
        *("experiment=drop", "experiment=check",),
    ],
    "predict": [
        *("use=case&row=2", "use=cases", "use=rules&probabilities=1", "use=scores&folds=2"),
        *("use=export", "use=report&folds=2", "use=report&folds=2&figure=errors",),
    ],
    "forest": [f"n_estimators=3&view={view}" for view in ("errors", "vote", "plane", "member")],
    "practice": ["own=1&exercise=gain", "exercise=classify&level=3", "role=teacher", "role=marking"],
}  # fmt: skip
FORBIDDEN_TEXT = re.compile(r"np\.|\bnan\b|-0\.000(?!\d)|\{[a-z_]{2,}\}(?![_^])")


def assert_clean_text(driver):
    """Assert that the page has text, with no NumPy repr, NaN, negative zero, placeholder or raw LaTeX."""
    assert driver.text.strip()
    text = "\n".join(
        line for line in driver.text.splitlines() if not line.startswith(("\\", "  &")) and "&=" not in line
    )
    assert not FORBIDDEN_TEXT.findall(text), driver.query
    assert not re.search(r"[\\{}^_]", "".join(driver.formulas)), driver.query


def visit_all_views(driver, query="", views=None):
    """Open each of `views` (default `VIEWS`) with `query`, and return the error messages by view."""
    errors = {}
    for page, page_views in (views or VIEWS).items():
        for view in page_views:
            driver.navigate("/").navigate(f"/{page}?{view}&{query}")
            assert_clean_text(driver)
            errors |= {f"{page}?{view}": error for error in driver.errors}
    return errors


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("page", PAGES)
def test_page_opens_without_errors_in_each_language(page, lang):
    driver = AppDriver(f"/{page}", locale={"en": "en-US", "zh": "zh-CN"}[lang])
    assert_clean_text(driver)
    assert not driver.errors
    assert bool(re.search("[。？]", driver.text)) == (lang == "zh")


@pytest.mark.parametrize(("number", "sample"), list(enumerate(SAMPLES)))
def test_every_view_renders_for_every_sample(number, sample):
    errors = visit_all_views(AppDriver(), f"data={sample}&lang={['en', 'zh'][number % 2]}")
    is_regression = sample in ("ten-points", "mpg", "linnerud")
    assert set(errors) <= {"practice?own=1&exercise=gain", *["compare?experiment=xor"] * is_regression}, errors


@pytest.mark.parametrize("algorithm", ["c45", "j48", "cart"])
def test_every_sample_renders_with_each_other_algorithm(algorithm):
    views = {"grow": ["step=1"], "prune": ["alpha=1"], "compare": ["experiment=drop"], "predict": ["use=rules"]}
    driver = AppDriver()
    for number, sample in enumerate(SAMPLES):
        assert (
            visit_all_views(driver, f"data={sample}&algorithm={algorithm}&lang={['zh', 'en'][number % 2]}", views) == {}
        )


@pytest.mark.parametrize(
    "name",
    ["single-class", "constant-column", "xor", "contradictory-rows", "deep-chain", "tiny-values", "missing-values"],
)
def test_degenerate_tables_render_in_every_view(name):
    driver = AppDriver("/data").upload((UPLOADS / f"{name}.csv").read_bytes())
    views = VIEWS | ({"compare": [], "forest": ["n_estimators=2&view=member"]} if name == "deep-chain" else {})
    assert set(visit_all_views(driver, "data=upload&holdout=0" if name == "deep-chain" else "data=upload", views)) <= {
        "practice?own=1&exercise=gain",
        "compare?experiment=xor",
    }


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,a\n",
        "day,size,y\n2024-01-05,1,a\n2024-02-07,,b\n2024-03-09,3,a\n2024-03-10,4,\n2024-05-01,5,b\n",
        "x,z,y\n1e-9,1e15,2e12\n2e-9,3e15,1.5e-7\n3e-9,,3.25e12\n4e-9,2e15,7.5\n",
    ],
    ids=["one row", "dates and gaps", "extreme numbers"],
)
def test_edge_case_tables_never_raise_exceptions(content):
    errors = visit_all_views(AppDriver("/data").upload(content), "data=upload")
    assert not [view for view in errors if view.startswith(("data", "grow", "predict"))], errors


@pytest.mark.parametrize("name", ["angle-amp", "markdown-values", "quotes-backslash"])
def test_user_text_is_never_interpreted_as_markdown(name):
    content = (UPLOADS / f"{name}.csv").read_text("utf-8").replace("\n", "<img src=x>![a](b)$\n")
    driver = AppDriver("/data").upload(content)
    for page, views in VIEWS.items():
        for view in views:
            driver.navigate("/").navigate(f"/{page}?{view}&data=upload")
            assert "<img" not in driver.markup
            kinds = ("markdown", "caption", "info", "warning", "error", "success")
            texts = [element.value for kind in kinds for element in driver.app.get(kind)]
            texts += [
                element.label
                for kind in ("button", "selectbox", "number_input", "toggle")
                for element in driver.app.get(kind)
            ]
            assert "![a]" not in re.sub(r"(`+) .*? \1", "", "\n".join(texts))


@pytest.mark.parametrize("name", LESSONS)
def test_lesson_and_its_links_open_without_errors(name):
    scene = AppDriver(f"/?lesson={name}&at=1").get_scene("lesson")
    for _, url in [*scene["links"], *(link for step in scene["steps"] for link in step["links"])]:
        driver = AppDriver(f"/{url}")
        assert [*driver.errors, *driver.app.warning] == []


@pytest.mark.parametrize(
    "text", ["", "-1", "NaN", "1e999", "999999", "x", "1*", "*", "***", "9.9*9*9*9", "0_0", "none"]
)
def test_malformed_query_values_never_break_a_page(text):
    driver = AppDriver()
    names = [name for name in REGISTRY if name not in ("data", "lang", "lesson", "n_estimators")]
    for page in list(PAGES)[1:]:
        page_settings = [name for name in names if REGISTRY[name].page == page]
        common = [name for name in names if REGISTRY[name].page is None]
        for setting_names in [
            page_settings,
            *(common[start::4] for start in range(4) if page in ("grow", "prune", "predict")),
        ]:
            assert_clean_text(
                driver.navigate("/").navigate(
                    f"/{page}?data=golf&n_estimators=2&" + "&".join(f"{name}={text}" for name in setting_names)
                )
            )
