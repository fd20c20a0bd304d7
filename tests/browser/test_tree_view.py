import re

from playwright.sync_api import expect

from tests.browser.conftest import get_bounding_box


def locate_slider(page, name="α"):
    return page.get_by_role("slider", name=name, exact=True)


def locate_statistic(page, name):
    return page.locator(".figures div", has_text=name).first.locator("dd")


def locate_node(page, node_id):
    return page.locator(f"g.node[data-node='{node_id}']").first


def move_mouse_along(page, locator, fraction):
    """Move the mouse to `fraction` of the width of `locator`, inside a margin of 8 px at each end."""
    box = get_bounding_box(locator)
    page.mouse.move(box["x"] + 8 + (box["width"] - 16) * fraction, box["y"] + box["height"] / 2)


def test_first_visit_prunes_live_without_server_messages(open_app, start_server):
    with start_server() as server:
        page = open_app(f"{server.url}/prune?data=titanic&algorithm=id3")
        expect(locate_statistic(page, "Leaves")).to_have_text(re.compile(r"\d{3}"))
        marker = page.locator(".curve .marker")
        expect(marker).to_be_attached()
        move_mouse_along(page, locate_slider(page), 0)
        page.mouse.down()
        sent, snapshots, pictures = len(page.sent), [], []
        for step in range(1, 61):
            move_mouse_along(page, locate_slider(page), step / 60)
            pictures.append(page.locator(".silhouette").inner_html())
            figures = page.locator(".figures dd").all_inner_texts()
            snapshots.append((page.locator("g.node").count(), get_bounding_box(marker)["x"], *figures))
        assert len(page.sent) == sent
        assert all(len(set(column)) >= 10 for column in list(zip(*snapshots, strict=True))[1:])
        assert len(set(pictures)) >= 10
        assert pictures[2] != pictures[0]  # within the first 5% of the slider
        assert (snapshots[-1][0], snapshots[-1][2]) == (1, "1")
        page.mouse.up()
        expect(page).to_have_url(re.compile(r"alpha=1\d\d"))


def test_prune_view_responds_to_keys_typed_alpha_and_node_click(open_app):
    page = open_app("/prune?data=watermelon&detail=1")
    expect(locate_statistic(page, "Leaves")).to_have_text("8")
    page.keyboard.press("ArrowRight")
    assert page.locator("g.ghost").count() == 4
    for leaves in ("6", "4"):
        expect(locate_statistic(page, "Leaves")).to_have_text(leaves)
        page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"alpha=3\.3599"))
    expect(page.locator("g.ghost")).to_have_count(0)

    typed = page.get_by_role("textbox", name="Type a value")
    typed.fill("1.3775")
    typed.press("Enter")
    expect(locate_statistic(page, "α|T|")).to_have_text("8.265")
    expect(page.locator(".note")).to_have_text("Bottom-up pruning differs here: |T| = 8")
    locate_node(page, 2).click()
    expect(page.get_by_text("At texture = slightly blurry")).to_be_visible()
    typed.fill("many")
    typed.press("Enter")
    expect(page.get_by_text("is not a number")).to_be_visible()
    expect(typed).to_have_value("1.3775")


def test_player_responds_to_step_play_and_node_click(open_app):
    page = open_app("/grow?data=tennis")
    expect(page.locator("g.node")).to_have_count(4)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("Humidity has the greatest")).to_be_visible()
    page.get_by_role("button", name="Last step").click()
    expect(page.locator("g.node")).to_have_count(8)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("output")).to_have_text("7 / 8")
    expect(page).to_have_url(re.compile("step=6"))
    locate_node(page, 0).click()
    page.locator("tr[data-pick]", has_text="Temperature").click()
    expect(page.locator(".branches th", has_text="Temperature")).to_be_visible()
    expect(page.locator("output")).to_have_text("7 / 8")
    page.get_by_role("button", name="First step").click()
    page.get_by_role("button", name="Play or pause").click()
    expect(page.locator("output")).to_have_text("3 / 8")


def test_step_slider_reaches_any_step_of_large_tree(open_app):
    page = open_app("/grow?data=titanic&fractional_rows=textbook")
    locate_slider(page, "Step").fill("400")
    expect(page).to_have_url(re.compile("step=400"))
    expect(page.locator("g.node.marked")).to_be_in_viewport()
    for _ in range(45):
        page.keyboard.press("ArrowLeft")
    expect(page).to_have_url(re.compile("step=355"))
    expect(page.locator("output")).to_contain_text("356 /")
    expect(page.locator("g.node.marked")).to_be_in_viewport()


def test_viewer_zooms_pans_fits_and_expands_nodes(open_app):
    page = open_app("/prune?data=titanic")

    def measure_root():
        page.wait_for_timeout(400)
        return get_bounding_box(locate_node(page, 0))

    fitted = measure_root()
    page.get_by_role("button", name="Zoom in").click()
    zoomed = measure_root()
    assert zoomed["width"] > fitted["width"] * 1.3
    move_mouse_along(page, page.get_by_role("application"), 0.1)
    page.mouse.down()
    move_mouse_along(page, page.get_by_role("application"), 0.3)
    page.mouse.up()
    assert measure_root()["x"] > zoomed["x"] + 100
    page.get_by_role("button", name="Back to the overview").click()
    assert abs(measure_root()["x"] - fitted["x"]) < 1

    stub = page.locator("g.node:has(.pill)").first
    folded = locate_node(page, stub.get_attribute("data-node")).locator(".pill")
    folded.click()
    expect(folded).to_have_count(0)
    page.get_by_role("button", name="Back to the overview").click()
    expect(folded).to_have_count(1)


def test_guess_is_graded_and_dragged_threshold_is_applied_in_build_mode(open_app):
    page = open_app("/grow?mode=guess")
    page.locator("tr[data-pick]", has_text="credit").click()
    expect(page.get_by_text("Not credit.")).to_be_visible()
    expect(page.locator("g.node")).to_have_count(3)

    page = open_app("/grow?data=ten-points&mode=build&work=cuts")
    cut = locate_slider(page, "Threshold")
    move_mouse_along(page, cut, 0.5)
    page.mouse.down()
    move_mouse_along(page, page.locator(".inspector .area"), 0.29)
    expect(page.locator(".headings div").first).to_contain_text("≤ 3.5n = 3, mean 4.72")
    page.mouse.up()
    expect(page).to_have_url(re.compile("cut=2"))
    page.get_by_role("button", name="Split on it").click()
    expect(locate_node(page, 1)).to_contain_text("≤ 3.5")


def test_decision_regions_follow_alpha(open_app):
    page = open_app("/prune?data=points")
    colors = """canvas => {
        const pixels = new Uint32Array(canvas.getContext("2d").getImageData(9, 9, 150, 150).data.buffer);
        return new Set(pixels).size;
    }"""
    expect(page.locator(".plane canvas").first).to_be_visible()
    assert page.locator(".plane canvas").first.evaluate(colors) > 2
    locate_slider(page).fill(locate_slider(page).get_attribute("max"))
    assert page.locator(".plane canvas").first.evaluate(colors) == 1
