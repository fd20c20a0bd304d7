"""Widgets that are bound to settings. The setting holds the value, so it survives a change of page or language."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import pandas as pd
import streamlit as st

import dtree_core as dt
from dtree_core.render.catalogue import t, translate_labels

from . import web
from .state import data_source, settings
from .state.cache import compute_digest
from .state.session import get_session
from .state.settings import Setting

_NONE_OPTION = "\0"
"""Sentinel for None among options, because Streamlit treats None as no selection."""


_widget_keys: ContextVar[tuple[set[str], set[str]]] = ContextVar("widget_keys")
"""The keys of the widgets that the browser has mounted, and of those rendered so far in this run."""


@contextmanager
def track_widgets(name: str) -> Iterator[None]:
    """Record the keys of the widgets rendered on page `name`.

    After a page change or an interrupted run the browser may have no widgets, so none counts as mounted.
    """
    previous_page, mounted_keys = get_session().mounted_widgets
    get_session().mounted_widgets = None, set()
    rendered_keys = set[str]()
    _widget_keys.set((mounted_keys if previous_page == name else set(), rendered_keys))
    yield
    get_session().mounted_widgets = name, rendered_keys


def bind_widget(name: str, value: object, on_change: Callable[[Any], None], identity: object = "") -> dict[str, Any]:
    """Write `value` to the widget's session state, and return the widget's `key` and `on_change` arguments.

    `on_change` receives the user's new value. The widget is recreated when `identity` or the language changes.
    """
    key = f"{name}:{get_session().language}:{hash(repr(identity)) if identity else ''}"
    mounted_keys, rendered_keys = _widget_keys.get()
    rendered_keys.add(key)
    # Writing the value on every run would discard text that is being typed.
    if key not in mounted_keys or st.session_state.get(key) != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def render_choice(
    setting: Setting[Any],
    label: str,
    options: Mapping[Any, str] | None = None,
    fallback: object = None,
    buttons: bool = False,
    after_change: Callable[[], None] | None = None,
    **widget_options: Any,
) -> Any:
    """Render a select box, or with `buttons` a segmented control, for `setting`, and return the selected option.

    `options` maps values to labels, and defaults to the setting's choices. `fallback` is selected if the setting's
    value is not an option. `after_change` runs after the setting is updated. Buttons parse their labels as Markdown,
    so they must not show a user's text.
    If `fallback` is not an option either, the first option is selected. Neither is written to `setting`.
    """
    options = options or translate_labels(setting.name, setting.codec.choices)
    candidates = (setting.get(), fallback, *options)
    value = next(candidate for candidate in candidates if candidate in options)
    option_labels = {_NONE_OPTION if code is None else code: text for code, text in options.items()}

    def handle_change(code: object) -> None:
        setting.put(None if code == _NONE_OPTION else code)
        if after_change:
            after_change()

    binding = bind_widget(setting.name, _NONE_OPTION if value is None else value, handle_change, option_labels)
    if buttons:
        st.segmented_control(
            label,
            list(option_labels),
            format_func=option_labels.__getitem__,
            required=True,
            wrap=True,
            **binding,
            **widget_options,
        )
    else:
        st.selectbox(label, list(option_labels), format_func=option_labels.__getitem__, **binding, **widget_options)
    return value


def render_tabs(
    setting: Setting[str],
    label: str,
    codes: Sequence[str] | None = None,
    after_change: Callable[[], None] | None = None,
    **widget_options: Any,
) -> str:
    """Render a row of buttons and return the selected code, so that the caller builds only that tab's content."""
    options = translate_labels(setting.name, codes or setting.codec.choices)
    return str(
        render_choice(
            setting,
            label,
            options,
            buttons=True,
            after_change=after_change,
            label_visibility="collapsed",
            **widget_options,
        )
    )


def render_multiselect[Value](
    setting: Setting[Any], label: str, options: Mapping[Value, str], selected: Sequence[Value], **widget_options: Any
) -> None:
    """Render a multiselect that displays `selected` and writes changes to `setting` as a tuple."""
    binding = bind_widget(setting.name, list(selected), lambda values: setting.put(tuple(values)), options)
    st.multiselect(
        label,
        list(options),
        format_func=options.__getitem__,
        placeholder=t("word.none"),
        wrap=True,
        select_all=False,
        **binding,
        **widget_options,
    )


def render_number_input(
    setting: Setting[Any],
    label: str,
    fallback: float | None = None,
    maximum: float | None = None,
    after_change: Callable[[], None] | None = None,
    **widget_options: Any,
) -> Any:
    """Render a number input for `setting` and return its value, clamped to `maximum`.

    `fallback` is displayed while the setting is None. The input may be empty only if both `fallback` and the
    setting's `base_default` are None. `after_change` runs after the setting is updated.
    """
    codec = setting.codec
    is_integer = isinstance(codec.read(f"{codec.minimum:g}"), int)
    number_type: Callable[[float], Any] = int if is_integer else float
    maximum = min(codec.maximum, maximum or codec.maximum)
    value = setting.get() if setting.get() is not None else fallback
    value = None if value is None else number_type(min(value, maximum))

    def handle_change(new_value: float | None) -> None:
        setting.put(setting.default if new_value is None else new_value)
        if after_change:
            after_change()

    widget_options["value"] = None if setting.base_default is None and fallback is None else "min"
    if not is_integer:
        widget_options.update(format="%g", step=0.01)
    st.number_input(
        label,
        number_type(codec.minimum),
        number_type(maximum),
        **bind_widget(setting.name, value, handle_change, maximum),
        **widget_options,
    )
    return value


def render_slider(
    setting: Setting[Any], label: str, options: Sequence[Any], fallback: object = None, **widget_options: Any
) -> Any:
    """Render a slider over `options` and the current value, and return that value. `fallback` replaces None."""
    value = setting.get() if setting.get() is not None else fallback
    options = sorted({*options, value})
    st.select_slider(label, options, **bind_widget(setting.name, value, setting.put, options), **widget_options)
    return value


def render_toggle(setting: Setting[bool], label: str, **widget_options: Any) -> bool:
    st.toggle(label, **bind_widget(setting.name, setting.get(), setting.put), **widget_options)
    return setting.get()


def render_text_input(setting: Setting[str], label: str, **widget_options: Any) -> str:
    st.text_input(label, max_chars=2000, **bind_widget(setting.name, setting.get(), setting.put), **widget_options)
    return setting.get()


def render_expander(name: str, label: str, **widget_options: Any) -> Any:
    """Return an expander whose `open` attribute is tracked, so that the caller can skip its content while closed."""
    open_expanders = get_session().open_expanders
    return st.expander(
        label,
        **bind_widget(name, open_expanders.get(name, False), lambda is_open: open_expanders.update({name: is_open})),
        **widget_options,
    )


def render_popover(name: str, label: str, **widget_options: Any) -> Any:
    """Return a popover that takes the keyboard focus when it opens."""
    with (container := st.popover(label, key=name, **widget_options)):
        web.mount("focus", f"focus:{name}", {})
    return container


def render_more_settings(name: str) -> Any:
    """Return the popover for the rarely used settings of page `name`. Its `open` attribute is tracked."""
    return render_popover(f"more:{name}", t("frame.more_settings"), on_change="rerun")


def render_row_picker(
    setting: Setting[int | None], after_change: Callable[[], None] | None = None, **widget_options: Any
) -> pd.DataFrame:
    """Render an input for a 1-based row number, and return that row as a one-row frame.

    The default is the first held-out row of the table, or its first row if none is held out.
    """
    data, held_out = data_source.load_dataset().value, data_source.split_rows()[1].value
    frame = data.frame if held_out is None or data_source.get_test_file() else held_out
    last_row_number = len(data) + len(data.unlabelled)
    number = render_number_input(
        setting, t("predict.row"), int(frame.index[0]) + 1, last_row_number, after_change, **widget_options
    )
    return (data.frame if number - 1 in data.frame.index else data.unlabelled).loc[[number - 1]]


def render_projector_button() -> bool:
    """Render the button that toggles projector mode (no sidebar or menus, large text). Return whether it is on."""
    is_on = settings.PRESENT.get()
    label, key = ("frame.stop_presenting", "presenting") if is_on else ("frame.present", "present")
    st.button(t(label), key, on_click=settings.PRESENT.put, args=(not is_on,))
    if is_on:
        st.html(f"<style>{web.load_projector_css()}</style>")
    return is_on


_MAX_UNCONFIRMED_CELL_COUNT = 2_500_000
"""The largest product of rows, features and trees that is computed without confirmation."""


def confirm_start(name: str, data: dt.Dataset, tree_count: int, inputs: object, label: str) -> bool:
    """Return whether to train `tree_count` trees on `data` now.

    A long computation needs a click on a button, which this renders. The click holds until `inputs` changes.
    """
    started, cell_count = get_session().confirmed_jobs, len(data) * len(data.features) * tree_count
    if cell_count <= _MAX_UNCONFIRMED_CELL_COUNT or started.get(name) == compute_digest(inputs):
        return True
    st.button(label, key=f"ask:{name}", on_click=started.__setitem__, args=(name, compute_digest(inputs)))
    return False
