// The viewer in a page of its own, which needs no server.

import { mount } from "./mount.js";
import { ARROWS } from "./shared.js";

const bytes = Uint8Array.from(atob(document.getElementById("data").textContent), (letter) => letter.charCodeAt(0));
const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
const stepInAddress = () => Math.max(0, parseInt(location.hash.slice(1)) || 0);

function onEvent({ stop, link, serial }) {
  data.handled = serial;
  if (link !== undefined) location.href = `${new URLSearchParams(link).get("lesson") ?? "index"}.html`;
  else if (stop !== undefined) history.replaceState(null, "", `#${(data.position = stop)}`);
}

data.position = stepInAddress();
const shown = mount(document.getElementById("viewer"), data, onEvent);
onhashchange = () => shown.update(Object.assign(data, { position: stepInAddress() }));

document.getElementById("present").onclick = ({ target }) => {
  target.ariaPressed = data.isPresenting = document.documentElement.classList.toggle("presenting");
  shown.update(data);
};

onkeydown = (event) => {
  const isWanted = event.key.startsWith("Page") ? data.isPresenting : !event.composedPath()[0].matches("input");
  if (ARROWS[event.key] && isWanted) shown.key(event);
};
