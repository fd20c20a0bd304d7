"""A tree built by hand: its history and its links."""

from tests.support.app import AppDriver

DEEP_NODE_URL = "/grow?data=iris&mode=build&finish=1&node=1.0"


def test_undo_removes_one_edit_at_any_depth():
    driver = AppDriver(DEEP_NODE_URL).click("Make a leaf")
    assert "Choices made by hand: 1." in driver.text
    assert "edits" not in driver.click("Undo").query


def test_deep_edit_persists_when_finish_is_turned_off(capsys):
    driver = AppDriver(DEEP_NODE_URL).click("Make a leaf").set("finish", False)
    assert "Your tree 3 2" in driver.text
    script, tree = (element.value for element in driver.navigate("/predict").set("use", "export").app.code)
    capsys.readouterr()
    exec(script, {})
    assert capsys.readouterr().out.strip() == tree


def test_url_listing_ancestor_edits_opens_same_tree():
    def export_tree_text(edits, finish):
        return AppDriver(f"/predict?data=iris&use=export&edits={edits}&finish={finish}").app.code[1].value

    for finish in (0, 1):
        listed = export_tree_text("none*2**_1*3**_1.0***", finish)
        assert "petal width" in listed
        assert listed == export_tree_text("1.0***", finish)


def list_enabled_actions(driver):
    return [
        element.label
        for element in driver.app.button
        if (element.key or "").startswith("once_") and not element.disabled
    ]


def test_complete_tree_disables_build_actions():
    driver = AppDriver("/grow?mode=build").click("Split on it")
    assert "The tree is complete" not in driver.text
    driver.click("Split on it")
    assert ("The tree is complete" in driver.text, "Your tree 3 2 0.0%" in driver.text) == (True, True)
    assert list_enabled_actions(driver) == []
    assert list_enabled_actions(driver.click("Undo")) == ["Split on it", "Make a leaf"]


def test_node_of_complete_tree_accepts_only_a_different_split():
    url = "/grow?mode=build&edits=none*2**_0*1**&node=none"
    assert list_enabled_actions(AppDriver(url)) == ["Make a leaf"]
    assert list_enabled_actions(AppDriver(f"{url}&candidate=0")) == ["Split on it", "Make a leaf"]


def test_guess_is_not_graded_against_another_tree():
    driver = AppDriver("/grow?mode=guess").click("it is a leaf")
    assert "Not a leaf" in driver.text
    assert "Not a leaf" not in driver.navigate("/data").navigate("/grow?data=tennis&mode=guess&step=1").text
