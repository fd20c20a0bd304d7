"""The viewer in a bare page, with no server."""

import json

from playwright.sync_api import expect

import dtree_core as dt
from dtree_core.render import assets
from dtree_core.render.viewer import alpha
from dtree_core.render.viewer.track import ViewOptions, settings
from tests.support.tables import load_sample


def test_viewer_plays_pruning_path_and_reports_to_callback(browser, english):
    path = dt.pruning_path(dt.grow(load_sample("loan")))
    scale = alpha.ruler(path, None, None, 0)
    data = settings("alpha", "loan", 0, ViewOptions())
    data |= {"track": json.loads(alpha.track(scale)), "scene": json.loads(alpha.picture(scale, 0))}
    page = browser.new_page()
    page.set_content("<div></div>")
    start = f"window.events = []; mount(document.querySelector('div'), {json.dumps(data)}, (e) => events.push(e));"
    page.add_script_tag(content=assets.bundle_script("viewer/web/mount.js") + start, type="module")
    expect(page.locator("g.node")).to_have_count(5)
    page.get_by_role("slider", name="α").press("End")
    expect(page.locator("g.node")).to_have_count(1)
    assert page.evaluate("events.at(-1).value") > path.alphas[-1]
    page.close()
