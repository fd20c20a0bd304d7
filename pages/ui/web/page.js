// What Streamlit's own page gets wrong for this app.

import {} from "./clipboard.js";
import { showTerms } from "./terms.js";

const EDIT_MS = 400; // A grid reports an edit after a pause, and drops it if it is removed before then.
const POINTER = ["pointerdown", "mousedown", "pointerup", "mouseup", "click"];

const replaceEntry = History.prototype.replaceState.bind(history);

// Until a new page has run, its address gets the choices that all pages share, so that a reload finds them.
function writeAddress(isNewPage = false) {
  const { path, query: own, shared } = window.dtreePage.address;
  const isOwn = location.pathname.endsWith(`/${path}`);
  if (!isOwn && !isNewPage) return;
  const query = isOwn ? own : shared;
  const embedding = location.search.match(/(?<=[?&])embed[^&]*/g) ?? [];
  const search = [query, ...embedding].filter(Boolean).join("&");
  replaceEntry({}, "", location.pathname + (search && `?${search}`));
}

// Streamlit adds a history entry for each change of the query, and Back would then do nothing. It may also write a
// new page's query before its path, and so into the entry of the page that was left.
function oneEntryAPage() {
  for (const method of ["pushState", "replaceState"]) {
    const write = history[method].bind(history);
    history[method] = (state, title, url) => {
      const { pathname, search } = new URL(url, location);
      const isNewPage = pathname !== location.pathname;
      if (isNewPage) write(state, title, url);
      writeAddress(isNewPage && !search);
    };
  }
}

// A new session knows none of the page's controls until it has run once, so the first click would be lost.
function runOnReconnection() {
  const app = document.querySelector("[data-testid=stApp]");
  const check = () => app.dataset.testConnectionState === "CONNECTED" && window.dtreePage.run();
  new MutationObserver(check).observe(app, { attributeFilter: ["data-test-connection-state"] });
}

function clicksWaitForEdits() {
  let until = 0;
  const inGrid = (target) => target.closest?.("#portal, [data-testid=stDataFrame]");
  const onKey = ({ target, key }) => inGrid(target) && !key.startsWith("Arrow") && (until = performance.now() + EDIT_MS);
  document.addEventListener("keydown", onKey, true);
  let held = false;
  const hold = (event) => {
    const control = event.target.closest?.("a, button");
    if (event.type === "pointerdown") {
      const isOpen = document.querySelector(".gdg-input");
      held = !!control && !inGrid(control) && (isOpen || performance.now() < until);
      if (held && isOpen) isOpen.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    }
    if (!held || !event.isTrusted) return;
    event.stopPropagation();
    event.preventDefault();
    if (event.type !== "click") return;
    held = false;
    setTimeout(() => control?.click(), EDIT_MS);
  };
  for (const type of POINTER) document.addEventListener(type, hold, true);
}

// A lesson is opened on the server, which then sends a new entry_id.
function pushLessonEntry(address, previousAddress) {
  const getLesson = (query) => new URLSearchParams(query).get("lesson");
  const isRequested = address.entry_id && address.entry_id !== previousAddress.entry_id;
  if (isRequested && !address.path && getLesson(address.query) !== getLesson(location.search)) {
    History.prototype.pushState.call(history, {}, "", location.href);
  }
}

// To the server, a click on the current page's navigation link is an ordinary rerun.
function reportStartLinkClicks() {
  const handleClick = ({ target }) => {
    const isLesson = new URLSearchParams(window.dtreePage.address.query).has("lesson");
    if (isLesson && target.closest?.("a[aria-current=page]")) window.dtreePage.openLessonList();
  };
  document.addEventListener("click", handleClick, true); // Before Streamlit marks the clicked link as current.
}

export default function ({ data, setTriggerValue }) {
  if (!window.dtreePage) for (const mend of [oneEntryAPage, runOnReconnection, clicksWaitForEdits, reportStartLinkClicks]) mend();
  else pushLessonEntry(data.address, window.dtreePage.address);
  window.dtreePage = {
    run: () => setTriggerValue("event", Date.now()),
    openLessonList: () => setTriggerValue("event", "open_lesson_list"),
    address: data.address,
  };
  writeAddress();
  showTerms(data.terms);
}
