// Shows HTML from Python, and reports a click, Enter or Space on anything with data-pick.

// Unlike scrollIntoView, this leaves the page where it is.
function reveal(grid, row) {
  const [outer, inner] = [grid, row].map((element) => element.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) grid.scrollTop += inner.top - outer.top - outer.height / 2;
}

export default function ({ parentElement, data, setTriggerValue }) {
  const box = parentElement.querySelector(".dt-text") ?? parentElement.appendChild(document.createElement("div"));
  box.className = "dt-text";
  if (box.source !== data) {
    const focused = box.contains(document.activeElement) && document.activeElement.dataset.pick;
    const scrolled = box.firstElementChild?.scrollTop;
    box.innerHTML = box.source = data;
    if (scrolled) box.firstElementChild.scrollTop = scrolled;
    const grid = box.querySelector(".dt-grid .picked")?.closest(".dt-grid");
    // The style that limits the height of the grid can arrive after its content.
    if (grid) new ResizeObserver(() => reveal(grid, grid.querySelector(".picked"))).observe(grid);
    if (focused) box.querySelector(`[data-pick="${CSS.escape(focused)}"]`)?.focus();
  }
  const pick = (event) => {
    const picked = event.target.closest("[data-pick]");
    if (picked) setTriggerValue("event", picked.dataset.pick);
  };
  box.onclick = pick;
  box.onkeydown = (event) => {
    if (!["Enter", " "].includes(event.key) || !event.target.dataset.pick) return;
    event.preventDefault();
    pick(event);
  };
}
