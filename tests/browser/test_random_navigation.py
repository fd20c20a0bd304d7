"""Seeded random sequences of actions. After each one, the screen must match a model of the user's choices."""

import hashlib
import random
from contextlib import suppress
from dataclasses import astuple, dataclass, replace

import pandas as pd
import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

import dtree_core as dt
from tests.browser.conftest import wait_until_idle
from tests.browser.test_files_and_pages import navigate_to, select_option, upload_file_content
from tests.support.workbooks import build_workbook

ACTION_COUNT = 30
# No two tables share a name or a value, and their widths differ, so that a mix of two cannot pass for either.
TABLES = {
    "weather": [("sky", "wind", "go"), *[("sun", "calm", "yes"), ("rain", "gale", "no")] * 3],
    "pets": [("sound", "pet"), *[("bark", "dog"), ("purr", "cat")] * 4],
    "fruit": [
        ("skin", "size", "taste", "kind"),
        *[("red", "big", "sweet", "apple"), ("green", "wee", "sour", "lime")] * 5,
    ],
}
FILES = {
    "two.xlsx": build_workbook(weather=TABLES["weather"], pets=TABLES["pets"]),
    "fruit.csv": "\n".join(map(",".join, TABLES["fruit"])).encode(),
}
DEFAULT_TABLES = {"two.xlsx": "weather", "fruit.csv": "fruit"}
HAS_CURRENT_STATE = """(path) => {
    const { address } = window.dtreePage ?? {};
    return document.documentElement.matches(".dt-storage-ready") && address?.path === path;
}"""
# Whether the URL and the stored record have the selection. The components that write them run after the page renders.
IS_SAVED = """({ isLesson, defaults, expected }) => {
    const { query, shared } = window.dtreePage.address;
    const stored = JSON.parse(sessionStorage["dtree-lab:choices"] ?? "{}").entries?.settings ?? {};
    const url = new URLSearchParams(location.search);
    const selection = { ...defaults, ...stored, ...JSON.parse(stored.read ?? "{}") };
    const isSelected = Object.entries(expected).every(([name, value]) => selection[name] === value);
    const isSynchronized = `${url}` === query && `${new URLSearchParams(stored)}` === shared;
    return isSelected && isSynchronized && url.has("lesson") === isLesson;
}"""


@dataclass(frozen=True)
class Selection:
    file_name: str
    table_name: str
    target: str


def select_table(file_name, table_name):
    return Selection(file_name, table_name, TABLES[table_name][0][-1])


class BrowserModel:
    """Performs actions on `page`, and tracks the state that they should produce."""

    def __init__(self, page, seed):
        self.page, self.rng = page, random.Random(seed)
        self.view = "Data"  # a page's title, or "Lesson"
        self.selection = self.uploaded_name = None
        self.history = []  # (view, selection) of each earlier entry
        self.edits = {}  # the first cell's value, by table name

    @property
    def has_selected_file(self):
        return self.selection.file_name == self.uploaded_name

    def list_actions(self):
        """Return the possible actions. One that is listed twice is twice as likely."""
        actions = [self.reload, *[self.go_back] * 2 * bool(self.history)]
        if not self.has_selected_file:
            return [*actions, self.upload_file]
        actions += [self.navigate] * 2
        if self.view == "Data":
            actions += [self.upload_file, self.change_target, self.edit_cell, self.edit_cell]
            actions += [self.change_sheet] * 3 * (self.uploaded_name == "two.xlsx")
        return actions + [self.open_lesson] * 2 * (self.view == "Start")

    def upload_file(self, name=None):
        if self.selection and not self.has_selected_file:
            name = self.selection.file_name  # The page asks for this file, and keeps the URL's selection.
        else:
            name = name or self.rng.choice(list(FILES))
            self.selection = select_table(name, DEFAULT_TABLES[name])
        uploader = self.page.locator("input[type=file]").first.element_handle()
        upload_file_content(self.page, FILES[name], name)
        # An upload of the same file changes nothing else on the page.
        self.page.wait_for_function("uploader => !uploader.isConnected", arg=uploader)
        self.uploaded_name, self.edits = name, {}

    def change_sheet(self):
        sheet = "pets" if self.selection.table_name == "weather" else "weather"
        select_option(self.page, "Sheet", sheet)
        self.selection = select_table(self.uploaded_name, sheet)

    def change_target(self):
        target = self.rng.choice([name for name in self.build_frame() if name != self.selection.target])
        select_option(self.page, "What should the tree predict?", target)
        self.selection = replace(self.selection, target=target)

    def edit_cell(self):
        value = self.edits[self.selection.table_name] = f"new{self.rng.randrange(10**6)}"
        stored = self.page.evaluate("sessionStorage['dtree-lab:files']")
        open_cell_editor(self.page).fill(value)
        self.page.keyboard.press("Enter")
        self.page.wait_for_function("stored => sessionStorage['dtree-lab:files'] !== stored", arg=stored)

    def navigate(self):
        view = self.rng.choice(
            [title for title in ("Data", "Data", "Data", "Grow", "Prune", "Start") if title != self.view]
        )
        navigate_to(self.page, view)
        self.push_entry(view)

    def open_lesson(self):
        self.page.get_by_role("button", name="4 · ID3").click()
        self.push_entry("Lesson")

    def push_entry(self, view):
        self.history.append((self.view, self.selection))
        self.view = view

    def go_back(self):
        self.page.go_back()
        self.view, selection = self.history.pop()
        if self.view not in ("Start", "Lesson"):  # Their URLs have no table.
            self.selection = selection

    def reload(self):
        self.page.reload()

    def build_frame(self):
        header, *rows = TABLES[self.selection.table_name]
        frame = pd.DataFrame(rows, columns=header)
        frame.iloc[0, 0] = self.edits.get(self.selection.table_name, rows[0][0])
        return frame

    def assert_screen(self):
        page = self.page
        page.wait_for_function(HAS_CURRENT_STATE, arg="" if self.view in ("Start", "Lesson") else self.view.lower())
        if self.view == "Start":
            expect(page.get_by_role("button", name="4 · ID3")).to_be_visible()
        elif self.view == "Lesson":
            expect(page.locator(".lesson h1")).to_have_text("4 · ID3")
        elif not self.has_selected_file:
            expect(page.get_by_text("This link was made on another file")).to_be_visible()
            expect(page.locator("g.node")).to_have_count(0)
        else:
            self.assert_tree()
        self.wait_until_saved()
        expect(page.get_by_test_id("stException")).to_have_count(0)

    def wait_until_saved(self):
        file_name, table_name, target = astuple(self.selection)
        header = TABLES[table_name][0]
        fingerprint = hashlib.sha256(FILES[file_name]).hexdigest()[:8]
        arguments = {
            "isLesson": self.view == "Lesson",
            "defaults": {"sheet": DEFAULT_TABLES[file_name], "targets": str(len(header) - 1)},
            "expected": {"file": fingerprint, "sheet": table_name, "targets": str(header.index(target))},
        }
        wait_until_idle(self.page).wait_for_function(IS_SAVED, arg=arguments)

    def assert_tree(self):
        page, frame, target = self.page, self.build_frame(), self.selection.target
        if self.view == "Data":
            expect(page.get_by_text(f"{self.uploaded_name}: {len(frame)} rows")).to_be_visible()
            expect(page.get_by_role("combobox", name="What should the tree predict?")).to_have_value(target)
            expect(page.get_by_test_id("glide-cell-2-0")).to_have_text(frame.iloc[0, 0])
        else:
            expect(page.get_by_text(f"Predicts {target} from all {len(frame)} rows")).to_be_visible()
        expect(page.get_by_text("Some cells have been edited")).to_have_count(
            int(self.selection.table_name in self.edits)
        )
        root_feature = dt.explain(dt.grow(dt.load(frame, target=target), "id3")).feature
        nodes = page.locator("g.node")
        expect(nodes.first).to_contain_text(f"{root_feature}?")
        for value in frame[root_feature].unique():
            expect(nodes.filter(has_text=value).first).to_be_attached()


def open_cell_editor(page):
    """Return the editor of the grid's first cell. The grid ignores clicks until it has measured its canvas."""
    editor = page.locator(".gdg-input")
    for _ in range(15):
        page.locator(".dvn-scroller").dblclick(position={"x": 110, "y": 50}, delay=60)
        with suppress(PlaywrightTimeoutError):
            editor.wait_for(timeout=2000)
            return editor
    raise AssertionError("The cell editor did not open after 15 double clicks.")


@pytest.mark.parametrize("seed", [2, 3])
def test_tree_matches_selected_table_and_target(open_app, seed):
    model = BrowserModel(open_app("/data"), seed)
    model.upload_file("two.xlsx")
    model.assert_screen()
    for _ in range(ACTION_COUNT):
        action = model.rng.choice(model.list_actions())
        print(action.__name__, "from", model.view, model.selection)  # pytest shows it on failure.
        action()
        model.assert_screen()
