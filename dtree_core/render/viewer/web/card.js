// One node on the stage: its card, the edge that leads to it with the answer, and the count of the leaves under it
// that have no card.

import { shape } from "./shared.js";

export const PILL_ROOM = 21;
const PILL_WIDTH = 84;
const ANSWER_GAP = 10;

const curve = (from, x, y, bend) => `M${from.x} ${from.y}C${from.x} ${(from.y + bend) / 2} ${x} ${(from.y + bend) / 2} ${x} ${bend}V${y}`;

export class Card {
  constructor() {
    this.group = shape("g", { class: "node" });
    this.ring = shape("rect", { class: "ring", rx: 12 }, this.group);
    this.body = shape("g", {}, this.group);
    this.edge = shape("path", { class: "edge" });
    this.label = shape("g", { class: "answer" }, this.group);
    this.rise = 0;
    this.shown = false;
  }

  of(view) {
    this.group.dataset.node = view.node;
    this.edge.setAttribute("stroke-width", view.edge);
    return Object.assign(this, { view, pillPlace: null });
  }

  leavesAt(state) {
    return this.view.leaves.findLast(([from]) => from <= state)?.[1] ?? 0;
  }

  dress(state) {
    const { faces, turns, answers, parent } = this.view;
    const skipsLevels = !!this.above && this.above.view.node !== parent;
    if (this.answer?.svg !== (this.answer = answers[+skipsLevels])?.svg) {
      const { size, shift, svg } = this.answer;
      this.rise = size[1] + ANSWER_GAP;
      this.label.setAttribute("transform", `translate(${shift[0]} ${shift[1] - this.rise})`);
      this.label.innerHTML = svg;
      this.edge.setAttribute("stroke-dasharray", skipsLevels ? "3 5" : "none");
    }
    const face = faces[state < turns ? 0 : faces.length - 1];
    if (face.svg === this.face?.svg) return;
    this.face = face;
    const [width, height] = face.size;
    this.body.innerHTML = face.svg;
    this.body.setAttribute("transform", `translate(${face.shift})`);
    const box = { x: -width / 2, y: 0, width, height };
    for (const [name, value] of Object.entries(box)) this.ring.setAttribute(name, value);
  }

  // Beside other branches the count has a branch of its own, at `stub`. Otherwise it is under the card.
  fold(state, stub, wording) {
    const height = this.face.size[1];
    this.hidden = state < this.view.collapses ? this.below.reduce((rest, card) => rest - card.leavesAt(state), this.leavesAt(state)) : 0;
    const [x, y, opens] = (this.hidden && stub) || [this.to.x, this.to.y + height + 3, this.view.node];
    this.foot = { x, y: y + (this.hidden ? PILL_ROOM : 0) };
    if (!this.hidden) return void (this.pill = this.pill?.remove());
    if (!this.pill) {
      this.pill = shape("g", { class: "pill" }, this.group);
      shape("path", { class: "edge" }, this.pill);
      shape("text", { y: -8, class: "others" }, this.pill);
      shape("rect", { x: -PILL_WIDTH / 2, width: PILL_WIDTH, height: 19, rx: 9 }, this.pill);
      shape("text", { y: 14 }, this.pill).append("");
      this.pillPlace = null;
    }
    this.pill.lastChild.firstChild.data = wording[+(this.hidden > 1)].replace("#", this.hidden);
    const [dx, dy] = [x - this.to.x, y - this.to.y];
    if (this.pillPlace === (this.pillPlace = `translate(${dx} ${dy})`)) return;
    this.pill.dataset.opens = opens;
    this.pill.setAttribute("transform", this.pillPlace);
    this.pill.firstChild.setAttribute("d", stub ? curve({ x: -dx, y: height - dy }, 0, -22, -22) : "");
    this.pill.children[1].textContent = stub ? wording[2] : "";
  }

  place() {
    const { x, y } = this.at;
    this.group.setAttribute("transform", `translate(${x.toFixed(1)} ${y.toFixed(1)})`);
    const { at, face } = this.above ?? {};
    if (at) this.edge.setAttribute("d", curve({ x: at.x, y: at.y + face.size[1] }, x, y, y - this.rise));
  }

  get box() {
    const [width, height] = this.face.size;
    return { left: this.to.x - width / 2, right: this.to.x + width / 2, top: this.to.y - this.rise, bottom: this.to.y + height + PILL_ROOM };
  }
}
