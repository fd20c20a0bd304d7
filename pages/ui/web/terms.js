// Underlines each term where it first appears, and shows its definition to a pointer or a finger.
// A highlight changes no element, so it works in Streamlit's widgets and in the viewer alike.

const QUIET_MS = 700;
const SKIPPED = "svg, style, code, pre, textarea, math, .records, [role=combobox], [data-testid=stExpanderDetails], .dt-definition";
const state = { definitions: {}, found: [] };

function* textsIn(parent) {
  for (const node of (parent.shadowRoot ?? parent).childNodes) {
    if (node.nodeType === Node.TEXT_NODE) yield node;
    else if (node.nodeType === Node.ELEMENT_NODE && !node.matches(SKIPPED)) yield* textsIn(node);
  }
}

// Chinese has no spaces, so only a word in letters needs a boundary.
const whole = (word) => (/^\w/.test(word) ? `(?<![\\w-])${word}(?![\\w-])` : word);

function underline() {
  const words = Object.keys(state.definitions).sort((one, other) => other.length - one.length);
  const pattern = new RegExp(words.map(whole).join("|"), "gi");
  const parts = words.length ? ["stMain", "stSidebar"].map((id) => document.querySelector(`[data-testid=${id}]`)) : [];
  const first = new Map();
  for (const text of parts.filter(Boolean).flatMap((part) => [...textsIn(part)])) {
    for (const { 0: word, index } of text.data.matchAll(pattern)) {
      const definition = state.definitions[word.toLowerCase()];
      if (first.has(definition)) continue;
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      if (range.getBoundingClientRect().width && text.parentElement?.checkVisibility({ visibilityProperty: true })) first.set(definition, range);
    }
  }
  state.found = [...first];
  CSS.highlights.set("dt-term", new Highlight(...first.values()));
}

function define({ type, buttons, clientX: x, clientY: y }) {
  const { tip } = state;
  if (type === "pointermove" && buttons) return;
  const isUnder = ({ left, right, top, bottom }) => left <= x && x <= right && top <= y && y <= bottom;
  const [definition, range] = state.found.find(([, each]) => [...each.getClientRects()].some(isUnder)) ?? [];
  tip.hidden = !definition;
  if (!definition) return;
  tip.innerHTML = definition;
  const { left, top, bottom } = range.getBoundingClientRect();
  tip.style.left = `${Math.max(4, Math.min(left, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${bottom + tip.offsetHeight + 8 < innerHeight ? bottom + 4 : top - tip.offsetHeight - 4}px`;
}

function underlineSoon() {
  clearTimeout(state.timer);
  state.timer = setTimeout(underline, QUIET_MS);
}

export function showTerms(definitions) {
  if (!CSS.highlights || !document.body.checkVisibility) return; // The sidebar lists them too.
  state.definitions = definitions;
  underlineSoon();
  if (state.tip) return;
  const app = document.querySelector("[data-testid=stApp]");
  state.tip = Object.assign(document.createElement("div"), { className: "dt-definition", role: "tooltip", hidden: true });
  app.appendChild(state.tip);
  new MutationObserver(underlineSoon).observe(app, { childList: true, subtree: true, attributeFilter: ["data-test-script-state"] });
  for (const type of ["pointermove", "pointerdown"]) document.addEventListener(type, define);
  for (const type of ["scroll", "keydown"]) document.addEventListener(type, () => (state.tip.hidden = true), true);
}
