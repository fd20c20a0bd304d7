"""Drive the pages without a browser."""

import html
import json
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from streamlit.proto.WidgetStates_pb2 import WidgetState
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash


def _run_app():
    import app

    app.main()


class AppDriver:
    """Drives one session of the app through AppTest, and asserts that no run raises. Actions can be chained."""

    def __init__(self, url="/", locale="en-GB"):
        self.app = AppTest.from_function(_run_app, default_timeout=120)
        self.app.context["locale"] = locale
        self.navigate(url)

    def navigate(self, url):
        """Open `url`. A URL without a query acts as a click in the top bar, which keeps the settings."""
        parts = urlsplit(url)
        self.app._page_hash = calc_hash(parts.path.strip("/") or "start")  # AppTest can only switch to a file.
        self.app.query_params.clear()
        self.app.query_params.update(parse_qsl(parts.query))
        return self.run()

    def run(self, *widget_states):
        """Rerun the app. `widget_states` are `WidgetState` messages for elements that AppTest cannot operate."""
        if widget_states:
            states = self.app._tree.get_widget_states()
            states.widgets.extend(widget_states)
            self.app._run(states)
        else:
            self.app.run()
        assert not self.app.exception, (dict(self.app.query_params), self.app.exception[0].stack_trace)
        return self

    def get_widget(self, name):
        """Return the first input widget whose key starts with `name` and a colon."""
        kinds = ("selectbox", "multiselect", "number_input", "text_input", "toggle", "checkbox", "select_slider")
        widgets = [widget for kind in (*kinds, "button_group") for widget in self.app.get(kind)]
        return next(widget for widget in widgets if (widget.key or "").startswith(f"{name}:"))

    def set(self, name, value):
        self.get_widget(name).set_value(value)
        return self.run()

    def click(self, label):
        """Click the first button whose label contains `label`, and rerun."""
        next(button for button in self.app.button if label in button.label).click()
        return self.run()

    def expand(self, name):
        self.session.open_expanders[name] = True
        return self.run()

    def upload(self, content, name="data.csv", slot=0):
        """Upload `content`, text or bytes, through the page's file uploader at index `slot`."""
        self.app.file_uploader[slot].upload(name, content.encode() if isinstance(content, str) else content)
        return self.run()

    def paste(self, text):
        self.app.text_area(key="pasted").set_value(text)
        return self.click("Use these")

    def edit_grid(self, edited_rows=None, deleted_rows=()):
        """Report changes as the Data page's grid does. Row indices start at 0."""
        changes = {"edited_rows": edited_rows or {}, "deleted_rows": list(deleted_rows), "added_rows": []}
        grid = next(element.proto for element in self.app.dataframe if element.proto.id)
        return self.run(WidgetState(id=grid.id, string_value=json.dumps(changes)))

    def send_event(self, component_name, value):
        """Report `value` as the script `component_name`.js does."""
        protos = (element.proto for element in self.app.get("bidi_component"))
        component_id = next(proto.id for proto in protos if proto.component_name == f"dtree_{component_name}")
        payload = json.dumps([{"event": "event", "value": value}])
        trigger = WidgetState(id=f"$$STREAMLIT_INTERNAL_KEY_{component_id}__events", json_trigger_value=payload)
        return self.run(WidgetState(id=component_id, json_value="{}"), trigger)

    def reload(self, page):
        """Return a new session on `page` that has this one's query and stored records."""
        return AppDriver(f"/{page}?{urlencode(self.query)}").send_event("restore", self.records)

    @property
    def records(self):
        """The text that the page asks the browser to store, by record name."""
        return {
            payload["name"]: payload["record"]
            for payload in self.components
            if isinstance(payload, dict) and "record" in payload
        }

    @property
    def session(self):
        return self.app.session_state["session"]

    @property
    def query(self):
        return {name: value if isinstance(value, str) else value[0] for name, value in self.app.query_params.items()}

    @property
    def errors(self):
        return [element.value for element in self.app.error]

    @property
    def components(self):
        """The decoded payload of each custom component."""
        protos = [element.proto for element in self.app.get("bidi_component")]
        return [
            _parse_player_payload(proto.bytes) if proto.bytes else json.loads(proto.json or proto.mixed.json)
            for proto in protos
        ]

    @property
    def player(self):
        """The first tree view's data."""
        return next(
            payload
            for payload in self.components
            if isinstance(payload, dict) and "animation" in payload.get("scene", ())
        )

    def get_scene(self, kind):
        """Return the scene of the first viewer of this `kind`, such as "split", "curve" or "lesson"."""
        return next(
            payload["scene"] for payload in self.components if isinstance(payload, dict) and payload.get("kind") == kind
        )

    @property
    def figures(self):
        """The statistics that the tree view shows at its current position, by label."""
        player = self.player
        track = player["track"]
        stop = player["exact"] or track["stops"][player["position"] - track["first"]]
        return dict(zip(map(strip_html, track["figures"]), stop["figures"], strict=True))

    @property
    def markup(self):
        """The HTML of all `st.html` elements and custom components."""
        fragments = [item.proto.body for item in self.app.get("html")]
        fragments += [
            item["scene"].get("html", "") for item in self.components if isinstance(item, dict) and "scene" in item
        ]
        return "\n".join([*fragments, *(item for item in self.components if isinstance(item, str))])

    @property
    def formulas(self):
        """The text of each formula, without whitespace."""
        return [
            "".join(strip_html(formula).split()) for formula in re.findall('<p class="formula">(.*?)</p>', self.markup)
        ]

    @property
    def formula_results(self):
        """The text after the last "=" of each formula."""
        return [formula.rpartition("=")[2] for formula in self.formulas]

    @property
    def text(self):
        """The text of the page's HTML, Markdown, messages and code blocks."""
        kinds = ("markdown", "caption", "info", "warning", "error", "success", "code")
        return "\n".join(
            [strip_html(self.markup), *(element.value for kind in kinds for element in self.app.get(kind))]
        )


def _parse_player_payload(lines):
    """Parse the viewer's payload: three lines of JSON with the settings, the track and the scene."""
    settings, track, scene = (json.loads(line or "null") for line in lines.split(b"\n"))
    return settings | {"track": track, "scene": scene}


def strip_html(markup):
    """Return the text of the HTML `markup`, with a space after each cell, paragraph, item, heading and span."""
    spaced = re.sub(r"</(td|th|p|li|h\d|span)>", " ", re.sub(r"(?s)<style>.*?</style>", "", markup))
    return re.sub(" +", " ", html.unescape(re.sub("<[^>]*>", "", spaced)))
