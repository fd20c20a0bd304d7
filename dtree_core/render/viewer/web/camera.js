// Which part of the drawing is in view: fitted by itself, until the visitor drags, pinches or turns the wheel.

import { unitOf } from "./shared.js";

const MARGIN = 8;
const LARGEST_FIT = 1.5;
const READABLE = 0.93; // The smallest words on a card are 13 px, and must not fall under 12.
const CLICK_SLACK = 4;

export class Camera {
  constructor(surface, moved) {
    this.surface = surface;
    this.moved = moved;
    this.view = { x: 0, y: 0, scale: 1 };
    this.size = { width: 0, height: 0 };
    this.byHand = false;
    this.dragged = false;
    this.pointers = new Map();
    surface.onpointerdown = (event) => this.press(event);
    surface.onpointermove = (event) => this.drag(event);
    surface.onpointerup = surface.onpointercancel = (event) => this.pointers.delete(event.pointerId);
    surface.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  set size({ width, height }) {
    this.extent = { width, height };
    this.unit = unitOf(this.surface) || 1;
  }

  get size() {
    return this.extent;
  }

  // How many times too large `box` is to be read whole.
  excess(box) {
    return (READABLE * this.unit) / this.scaleFor(box);
  }

  scaleFor(box) {
    return Math.min((this.size.width - 2 * MARGIN) / (box.right - box.left), (this.size.height - 2 * MARGIN) / (box.bottom - box.top));
  }

  // The view that holds `box` or, if that would be too small to read, the surroundings of `focus`. With it come the
  // part of the drawing that is then in view, and the factor by which the cards can move apart to fill its width.
  fitting(box, focus, isAtTop, widestSpread) {
    const [width, height] = [this.size.width - 2 * MARGIN, this.size.height - 2 * MARGIN];
    const scale = Math.max(READABLE * this.unit, Math.min(LARGEST_FIT * this.unit, this.scaleFor(box)));
    const spread = Math.max(1, Math.min(widestSpread, width / scale / (box.right - box.left)));
    const shift = (low, high, room, wanted, share) => {
      const spare = room - (high - low) * scale;
      const start = spare >= -0.5 ? spare * share : Math.min(0, Math.max(spare, room / 2 - (wanted - low) * scale));
      return MARGIN + start - low * scale;
    };
    const x = shift(box.left * spread, box.right * spread, width, focus.x, 0.5);
    const y = shift(box.top, box.bottom, height, focus.y + 60, isAtTop ? 0 : 0.2);
    const room = { left: (MARGIN - x) / scale, right: (MARGIN + width - x) / scale, bottom: Math.max(box.bottom, (MARGIN + height - y) / scale) };
    return { view: { x, y, scale }, room, spread };
  }

  zoom(factor, x = this.size.width / 2, y = this.size.height / 2) {
    const { view } = this;
    const step = Math.min(4, Math.max(0.3, view.scale * factor)) / view.scale;
    this.set({ x: x - (x - view.x) * step, y: y - (y - view.y) * step, scale: view.scale * step });
  }

  // Pans just far enough to bring `box` into view.
  reveal(box) {
    const { x, y, scale } = this.view;
    const shift = (start, low, high, room) => Math.max(MARGIN - low * scale, Math.min(start, room - MARGIN - high * scale));
    const view = { x: shift(x, box.left, box.right, this.size.width), y: shift(y, box.top, box.bottom, this.size.height), scale };
    if (Math.hypot(view.x - x, view.y - y) > MARGIN) this.set(view);
  }

  set(view) {
    this.view = view;
    this.byHand = true;
    this.moved();
  }

  wheel(event) {
    // The wheel scrolls the page until the tree has been clicked.
    if (!event.ctrlKey && !this.surface.matches(":focus")) return;
    event.preventDefault();
    const { left, top } = this.surface.getBoundingClientRect();
    this.zoom(Math.exp(-event.deltaY * (event.ctrlKey ? 0.005 : 0.002)), event.clientX - left, event.clientY - top);
  }

  press(event) {
    this.pointers.set(event.pointerId, event);
    this.dragged = false;
  }

  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last || !event.buttons) return this.pointers.delete(event.pointerId);
    const dx = event.clientX - last.clientX;
    const dy = event.clientY - last.clientY;
    if (!this.dragged && Math.hypot(dx, dy) < CLICK_SLACK) return;
    this.dragged = true;
    this.surface.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, event);
    const other = [...this.pointers.values()].find((each) => each.pointerId !== event.pointerId);
    if (!other) return this.set({ ...this.view, x: this.view.x + dx, y: this.view.y + dy });
    const apart = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY) || 1;
    const { left, top } = this.surface.getBoundingClientRect();
    this.zoom(apart(event) / apart(last), other.clientX - left, other.clientY - top);
  }
}
