"""A slow job shows a progress bar, which leaves the rest of the page in place."""

from playwright.sync_api import expect

from tests.browser.conftest import wait_until_idle


def test_progress_bar_neither_moves_nor_remounts_the_viewer(open_app, start_server):
    with start_server() as server:  # Another test may have cached the course on the shared server.
        page = open_app(server.url + "/", width=390)
        viewer = page.get_by_test_id("stElementContainer").filter(has=page.locator("g.node")).element_handle()
        button, bar = page.get_by_role("button", name="web pages"), page.get_by_test_id("stProgress")
        with page.expect_download(timeout=120_000):
            button.click()
            expect(bar).to_contain_text("Writing the file")
            expect(bar).to_be_in_viewport(ratio=1)
            # The first layout and the click's scrolling are complete only now.
            box_during_job = viewer.bounding_box()
        wait_until_idle(page)
        expect(bar).to_have_count(0)
        assert viewer.bounding_box() == box_during_job
        assert viewer.evaluate("element => element.isConnected")
