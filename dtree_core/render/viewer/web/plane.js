// The regions of one state, under the points. Coordinates run from 0 to 1, with y upwards.

import { nearest, onDrag, shareOf } from "./shared.js";

const CORNERS = [12, 4, 3, 5]; // Each class has a shape as well as a colour.
const POINT_REACH = 9;

export class Plane {
  // `onPoint` gets the node or the rows that the pointer is on, and `onThreshold` the stop that a line is dragged to.
  constructor(box, onPoint, onThreshold) {
    this.box = box;
    this.pointed = { rows: [] };
    this.watcher = new ResizeObserver(() => this.data && this.redraw());
    this.watcher.observe(box);
    box.onmousemove = (event) => onPoint(this.under(event));
    box.onmouseleave = () => onPoint({ rows: [] });
    const move = (event, isReleased) => onThreshold(nearest(this.line.places, shareOf(event, this.regions)[this.line.side]), isReleased);
    onDrag(box, move, ({ target }) => this.line && target.matches("canvas"));
  }

  load(data) {
    this.data = data;
    this.box.hidden = !data;
    this.box.parentElement.classList.toggle("has-plane", !!data);
    this.box.parentElement.classList.toggle("has-steps-plane", !!data?.is_step_function);
    if (!data) return;
    this.box.innerHTML = data.html;
    this.box.classList.toggle("steps-plane", data.is_step_function);
    [this.regions, this.points, this.marks] = this.box.querySelectorAll("canvas");
    this.redraw();
  }

  redraw() {
    for (const canvas of [this.regions, this.points, this.marks]) {
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
    }
    const { places, dots, boundary, test_points } = this.data;
    const pen = this.points.getContext("2d");
    this.ink = getComputedStyle(this.box).color;
    this.radius = Math.max(1.8, Math.min(5, this.points.clientHeight / Math.sqrt(places.length) / 4.5)) * devicePixelRatio;
    pen.lineWidth = 0.6 * devicePixelRatio;
    places.forEach((place, at) => {
      this.trace(pen, place, dots.styles[at], this.radius);
      Object.assign(pen, { fillStyle: dots.colors[at], strokeStyle: "#0008" });
      pen.fill();
      pen.stroke();
    });
    pen.lineWidth = 1.4 * devicePixelRatio;
    for (const [x, y, color, style] of test_points) {
      this.trace(pen, [x, y], style, this.radius);
      pen.strokeStyle = color;
      pen.stroke();
    }
    pen.fillStyle = this.ink;
    for (const place of boundary) pen.fillRect(...this.pixels(place), 1.6 * devicePixelRatio, 1.6 * devicePixelRatio);
    this.paint();
  }

  pixels([x, y]) {
    return [x * this.points.width, (1 - y) * this.points.height];
  }

  rectangle([, , left, right, bottom, top]) {
    return [...this.pixels([left, top]), (right - left) * this.points.width, (top - bottom) * this.points.height];
  }

  trace(pen, place, style, radius) {
    const [left, top] = this.pixels(place);
    const corners = CORNERS[style % CORNERS.length];
    pen.beginPath();
    for (let corner = 0.5; corner < corners; corner++) {
      const angle = (corner / corners) * 2 * Math.PI;
      pen.lineTo(left + radius * Math.sin(angle), top + radius * Math.cos(angle));
    }
    pen.closePath();
  }

  isLeaf = ([from, until]) => from <= this.state && this.state < until;

  under(event) {
    const [x, y] = shareOf(event, this.regions);
    const { places, dots, boxes } = this.data;
    const at = places.findIndex((place) => Math.hypot(place[0] - x, place[1] - y) * this.regions.clientWidth < POINT_REACH / 2);
    const holds = ([, , left, right, bottom, top]) => left <= x && x <= right && (bottom === top || (bottom <= y && y <= top));
    return at < 0 ? { node: boxes.find((box) => this.isLeaf(box) && holds(box))?.at(-1), rows: [] } : { rows: [dots.rows[at]] };
  }

  show(state) {
    if (state === this.state) return;
    this.state = state;
    if (this.data) this.paint();
  }

  highlight(pointed) {
    this.pointed = pointed;
    if (this.data) this.paintMarks();
  }

  // `line` is a threshold that can be dragged across its node's region: {node, side, places, position}.
  showThreshold(line) {
    this.line = line;
    this.box.dataset.drags = line ? "xy"[line.side] : "";
    if (this.data) this.paintMarks();
  }

  paint() {
    const pen = this.regions.getContext("2d");
    pen.clearRect(0, 0, this.regions.width, this.regions.height);
    for (const box of this.data.boxes.filter(this.isLeaf)) {
      const [, , , , bottom, top, color] = box;
      const isStep = top === bottom;
      Object.assign(pen, { fillStyle: `${color}4d`, strokeStyle: isStep ? color : "#8888" });
      pen.lineWidth = (isStep ? 3 : 0.7) * devicePixelRatio;
      pen.fillRect(...this.rectangle(box));
      pen.strokeRect(...this.rectangle(box));
    }
    this.paintMarks();
  }

  paintMarks() {
    const { boxes, places, dots, test_points } = this.data;
    const { line, pointed, radius } = this;
    const pen = this.marks.getContext("2d");
    pen.clearRect(0, 0, this.marks.width, this.marks.height);
    pen.beginPath();
    for (const point of test_points.filter((each) => each.at(-1).some(this.isLeaf))) {
      const [x, y] = this.pixels(point);
      for (const slope of [radius, -radius]) {
        pen.moveTo(x - radius, y - slope);
        pen.lineTo(x + radius, y + slope);
      }
    }
    Object.assign(pen, { strokeStyle: this.ink, lineWidth: 1.3 * devicePixelRatio });
    pen.stroke();
    pen.lineWidth = 2.5 * devicePixelRatio;
    const boxOf = (node) => boxes.find((box) => box.at(-1) === node);
    if (boxOf(pointed.node)) pen.strokeRect(...this.rectangle(boxOf(pointed.node)));
    for (const at of pointed.node === undefined ? pointed.rows.map((row) => dots.rows.indexOf(row)) : []) {
      if (at < 0) continue;
      this.trace(pen, places[at], 0, radius + 4);
      pen.stroke();
    }
    const box = line && boxOf(line.node);
    if (!box) return;
    const [, , left, right, bottom, top] = box;
    const at = line.places[line.position];
    pen.strokeStyle = getComputedStyle(this.box).accentColor;
    pen.strokeRect(...this.rectangle([0, 0, ...(line.side ? [left, right, at, at] : [at, at, ...(bottom === top ? [0, 1] : [bottom, top])])]));
  }
}
