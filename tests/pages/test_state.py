from urllib.parse import urlencode

import numpy as np
import pytest

import dtree_core as dt
from pages.ui.state import cache
from tests.support.app import AppDriver
from tests.support.tables import make_random_dataset


def test_settings_persist_across_pages_and_language_change():
    driver = AppDriver("/data").set("data", "watermelon").set("features", [0, 1, 2])
    driver.navigate("/grow").set("algorithm", "c45").expand("limits").set("max_depth", 2).set("lang", "zh")
    assert "色泽" in driver.text
    assert "纹理" not in driver.text
    expected = {"lang": "zh", "data": "watermelon", "features": "0_1_2", "algorithm": "c45", "max_depth": "2"}
    assert driver.navigate("/prune").query == expected


def test_url_restores_page_state():
    first = (
        AppDriver("/grow?data=iris&mode=build&candidate=0&cut=3")
        .click("Split on it")
        .navigate("/prune?")
        .set("method", "retraction")
    )
    url = "/prune?" + "&".join(map("=".join, first.query.items()))
    assert AppDriver(url).text == first.text
    assert "sepal length" in first.player["scene"]["animation"]["views"][0]["faces"][0]["svg"]


def test_link_resets_settings_except_language():
    driver = AppDriver("/grow?data=iris&max_depth=1&lang=zh").navigate("/prune?data=tennis")
    assert driver.query == {"data": "tennis", "lang": "zh"}


def test_invalid_query_parameters_are_reported():
    assert "data=nosuch alpha=-1" in AppDriver("/prune?data=nosuch&alpha=-1").app.warning[0].value


@pytest.mark.parametrize("page", ["data", "grow", "prune", "predict", "forest"])
def test_link_to_upload_prompts_for_file(page):
    driver = AppDriver(f"/{page}?data=upload&features=1")
    assert "needs your own table" in driver.text
    assert "owns_house" not in driver.text
    driver.upload("left,right,y\na,c,p\nb,d,q\na,d,p\nb,c,q\n")
    assert driver.query["features"] == "1"


def test_files_with_same_name_share_no_results():
    rows = "a,c,yes\na,d,yes\nb,c,no\nb,d,no\n"
    one, other = (
        AppDriver("/data").upload(header + rows).navigate("/grow") for header in ("left,right,y\n", "right,left,y\n")
    )
    assert "left has the greatest" in one.text
    assert "right has the greatest" in other.text
    assert "right has the greatest" in one.navigate("/data").upload("right,left,y\n" + rows).navigate("/grow").text


def test_cache_size_counts_retained_arrays():
    data = make_random_dataset(0, rows=5000)
    tree, forest = dt.grow(data), dt.grow_forest(data, 4)
    assert cache.estimate_size(data) >= data.matrix.nbytes + data.frame.memory_usage().sum()
    assert cache.estimate_size(tree) >= tree.statistics.value.nbytes + tree.splits.by_node.threshold.nbytes
    assert cache.estimate_size(dt.explain(tree, tree.n_nodes - 1)) < cache.estimate_size(tree) / 50
    assert cache.estimate_size(forest) > 3 * cache.estimate_size(forest.trees[0])


def test_upload_settings_persist_after_opening_lesson():
    driver = AppDriver("/data").upload("x,z,y\na,c,p\nb,d,q\na,d,p\n").set("target", 0)
    assert driver.navigate("/?lesson=id3").navigate("/grow").query["targets"] == "0"


def test_link_to_edited_sample_reports_missing_edits():
    assert "Links do not carry edits" in AppDriver("/grow?data=loan&edited=1").text


def test_version_1_link_keeps_edits_below_stopping_criterion():
    """The link's second edit splits a node whose misclassified weight is 0.2 rows."""
    driver = AppDriver(
        "/predict?data=watermelon-missing&fractional_rows=bounded&edits=none*3**_2*0**&finish=1&use=rules"
    )
    assert "Choices made by hand: 2" in driver.text
    assert "texture = blurry and color = light" in driver.text


def build_url(driver, page):
    return f"/{page}?{urlencode(driver.query)}"


def test_link_includes_reading_options():
    content = "u,n,y\nmW,1,p\nMW,-9,q\nmW,3,p\nMW,2,q\nkW,2,q\n"
    first = (
        AppDriver("/data").upload(content).click("Keep them apart").set("show", "reading").set("reading:missing", "-9")
    )
    second = AppDriver(build_url(first.navigate("/predict").set("use", "rules"), "predict")).upload(content)
    assert "u = MW" in first.text
    assert second.text == first.text


@pytest.mark.parametrize("read", ["[]", '{"header":"no"}', '{"kinds":{}}', "{", "[" * 5000])
def test_invalid_reading_options_are_ignored(read):
    assert "not understood" in AppDriver(f"/grow?data=loan&{urlencode({'read': read})}").app.warning[0].value


def test_reading_options_that_fail_on_file_can_be_reset():
    driver = AppDriver("/data").upload("x,y\na,p\nb,q\n").navigate('/grow?data=upload&read={"separator":"x"}')
    assert "separator" in driver.errors[0]
    assert "x has the greatest" in driver.click("Reset my choices").text


def test_link_to_different_file_requires_confirmation():
    link = build_url(AppDriver("/data").upload("a,b,y\nu,v,p\nw,x,q\n").set("features", [1]), "grow")
    driver = AppDriver("/data").upload("c,d,y\nu,v,p\nw,x,q\n").navigate(link)
    assert ("made on another file" in driver.text, "greatest" in driver.text) == (True, False)
    assert "c has the greatest" in driver.click("Go on with").text
    driver = AppDriver(link).upload("c,d,y\nu,v,p\nw,x,q\n")
    assert ("differs from the file" in driver.text, "d has the greatest" in driver.text) == (True, True)


def test_link_with_test_file_prompts_for_it():
    driver = AppDriver("/prune?data=iris&test=1")
    assert ("upload it here" in driver.text, "kept for testing" in driver.text) == (True, False)
    assert "45 more" in driver.click("without a test file").text


def test_ranking_order_persists_across_language_change():
    assert (
        AppDriver("/data?show=ranking").set("rank", "gain_ratio").set("lang", "zh").get_widget("rank").value
        == "gain_ratio"
    )


def test_cache_key_depends_on_entire_content():
    weights, other = np.ones(2000), np.ones(2000)
    assert cache.compute_digest(weights) == cache.compute_digest(other)
    other[1000] = 2
    assert cache.compute_digest(weights) != cache.compute_digest(other)
    assert len({cache.compute_digest(value) for value in (1, 1.0, "1", True, [1], {1: 1}, dt.grow, dt.load)}) == 8
    with pytest.raises(TypeError):
        cache.compute_digest(lambda: 1)
