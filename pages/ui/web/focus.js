// Moves the focus into the popover that holds it. A popover is last in the page, so Tab would pass all else first.

export default function ({ parentElement }) {
  const popover = parentElement.closest("[role=dialog]");
  if (!popover || popover.hasAttribute("tabindex")) return;
  popover.tabIndex = -1;
  popover.style.outline = "none";
  if (!popover.contains(document.activeElement)) popover.focus({ preventScroll: true });
}
