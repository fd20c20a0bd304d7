// Puts the tree viewer in a Streamlit page, and ties it to the rest of that page.

import { mount } from "viewer/web/mount.js";
import { ARROWS } from "viewer/web/shared.js";
import { forgetRevealed, isPresenting, reveal } from "./presenting.js";

const THEME = {
  "--dt-text": "--st-text-color",
  "--dt-paper": "--st-background-color",
  "--dt-panel": "--st-secondary-background-color",
  "--dt-primary": "--st-primary-color",
  "--dt-font": "--st-font",
};
const USES_ARROWS = "input, textarea, select, canvas, [role=slider], [role=radiogroup], [role=listbox]";
const CHOICES = "[role=radiogroup], [role=combobox]:not([aria-expanded=true]), input[type=checkbox]";
const hosts = new WeakMap();

// A tab or a menu keeps the focus after a click. It needs the arrows only if the keyboard brought the focus there.
const focusing = document.documentElement.dataset;

class Host {
  constructor(parent) {
    this.element = parent.appendChild(document.createElement("div"));
    for (const [own, streamlits] of Object.entries(THEME)) this.element.style.setProperty(own, `var(${streamlits})`);
    this.parsed = [];
    this.listening = new AbortController();
    const options = { capture: true, signal: this.listening.signal };
    document.addEventListener("keydown", (event) => this.key(event), options);
    document.addEventListener("pointerdown", () => (focusing.dtFocusBy = "pointer"), options);
  }

  // A line that has not changed keeps its object, so the viewer does not load it again.
  update(bytes, send) {
    const lines = new TextDecoder().decode(bytes).split("\n");
    this.parsed = lines.map((line, at) => (line === this.lines?.[at] ? this.parsed[at] : JSON.parse(line || "null")));
    const [settings, track, scene] = this.parsed;
    Object.assign(this, { lines, send, kind: settings.kind });
    const data = { ...settings, track, scene };
    if (this.viewer) this.viewer.update(data);
    else this.viewer = mount(this.element, data, (event) => (event.preview ? this.follow(event.preview) : this.send("event", event)));
  }

  // What Python worked out for one stop is hidden at another.
  follow({ isAway }) {
    if (isAway) forgetRevealed();
    document.querySelector(`.st-key-of_this_${this.kind}`)?.toggleAttribute("data-dt-left", isAway);
  }

  // The arrows step from anywhere on the page that does not need them itself.
  key(event) {
    const [target] = event.composedPath();
    if (event.key === "Tab") focusing.dtFocusBy = "keyboard";
    const wasClicked = focusing.dtFocusBy !== "keyboard" && target.closest?.(CHOICES);
    const isElsewhere = target.closest?.(USES_ARROWS) && !wasClicked;
    const isPageKey = event.key.startsWith("Page");
    if (!ARROWS[event.key] || !["steps", "alpha", "lesson"].includes(this.kind) || (isPageKey ? !isPresenting() : isElsewhere)) return;
    if (ARROWS[event.key] > 0 && reveal()) for (const stop of ["preventDefault", "stopPropagation"]) event[stop]();
    else this.viewer.key(event);
  }

  close() {
    this.listening.abort();
    this.follow({ isAway: false });
    this.viewer.close();
    this.element.remove();
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  if (!hosts.has(parentElement)) hosts.set(parentElement, new Host(parentElement));
  const host = hosts.get(parentElement);
  host.update(data, setTriggerValue);
  return () => {
    host.close();
    hosts.delete(parentElement);
  };
}
