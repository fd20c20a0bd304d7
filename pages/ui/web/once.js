// Drops the second click of a double click on anything whose key starts with "once_". By then the page may show the
// next node, and the server could not tell that click from a new choice.

const EVENTS = ["mousedown", "click"];

export default function () {
  let isGuarded = false;
  const guard = (event) => {
    if (event.detail < 2) {
      isGuarded = !!event.target.closest?.("[class*='st-key-once_']");
    } else if (isGuarded) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  for (const name of EVENTS) document.addEventListener(name, guard, true);
  return () => EVENTS.forEach((name) => document.removeEventListener(name, guard, true));
}
