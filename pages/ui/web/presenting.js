// On a projector the working appears one line at a time. present.css hides the lines that have not been revealed.

const LINES = ".st-key-working :is(.dt-text > *, .dt-aside)";

export const isPresenting = () => !!document.querySelector(".st-key-presenting");

// Returns whether there was a line left.
export function reveal() {
  const line = isPresenting() && document.querySelector(`${LINES}:not([data-dt-revealed], [data-dt-left] *)`);
  if (!line) return false;
  line.toggleAttribute("data-dt-revealed", true);
  line.scrollIntoView({ block: "nearest" });
  return true;
}

export function forgetRevealed() {
  for (const line of document.querySelectorAll("[data-dt-revealed]")) line.removeAttribute("data-dt-revealed");
}
