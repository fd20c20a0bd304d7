// What all the views use.

export const ARROWS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -1, PageDown: 1 };
export const between = (from, to, share) => from + (to - from) * share;
export const isCalm = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

// How many pixels stand for one at the usual font size. It grows on a projector.
export const unitOf = (element) => parseFloat(getComputedStyle(element).fontSize) / 15;

export function shape(tag, attributes = {}, parent = null) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent ? parent.appendChild(element) : element;
}

export function nearest(places, wanted) {
  return places.reduce((best, place, at) => (Math.abs(place - wanted) < Math.abs(places[best] - wanted) ? at : best), 0);
}

// The same result as Map.groupBy, which needs Chrome 117 or Safari 17.4.
export function groupItems(items, getKey) {
  const groups = new Map();
  for (const item of items) {
    const key = getKey(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// The pointer's place in an element, from 0 to 1 with y upwards.
export function shareOf(event, element) {
  const { left, bottom, width, height } = element.getBoundingClientRect();
  return [(event.clientX - left) / width, (bottom - event.clientY) / height];
}

// Calls `move(event, isReleased)` throughout a drag that begins on `element`, unless `starts(event)` is false.
export function onDrag(element, move, starts = () => true) {
  element.addEventListener("pointerdown", (event) => {
    if (event.button || !starts(event)) return;
    element.setPointerCapture(event.pointerId);
    move(event, false);
  });
  for (const type of ["pointermove", "pointerup"]) {
    element.addEventListener(type, (event) => element.hasPointerCapture(event.pointerId) && move(event, type === "pointerup"));
  }
}

// Views with the same name hear each other, wherever the host has put them.
export class Link {
  constructor(receive) {
    this.listener = ({ detail }) => detail.name === this.name && detail.from !== this && receive(detail);
    addEventListener("dtree-link", this.listener);
  }

  send(message) {
    if (this.name) dispatchEvent(new CustomEvent("dtree-link", { detail: { ...message, name: this.name, from: this } }));
  }

  close() {
    removeEventListener("dtree-link", this.listener);
  }
}
