// Rows as dots that move from place to place. A row that a missing value has divided has several pieces.

import { drawDot, drawOutline, setFont } from "./dot_shapes.js";
import { between, isCalm } from "./shared.js";

export const DOT = { large: 20, small: 7 };

// Centres for `count` dots in lines from the top down. The lines overlap if they must.
export function packed(count, size, middle, top, width, height) {
  const across = Math.max(1, Math.min(count, Math.floor(width / size)));
  const lines = Math.ceil(count / across);
  const pitch = lines > 1 ? Math.min(size, (height - size) / (lines - 1)) : 0;
  return Array.from({ length: count }, (_, at) => ({
    x: middle + ((at % across) - (across - 1) / 2) * size,
    y: top + size / 2 + Math.floor(at / across) * pitch,
  }));
}

// The level of each dot in a pile on a line, where `xs` count in widths of a dot. Numbered dots must not overlap.
export function stacked(xs, keepsApart) {
  const levels = [];
  for (const x of xs) {
    const touches = (other) => (keepsApart ? Math.abs(other - x) < 0.95 : Math.round(other) === Math.round(x));
    const taken = new Set(levels.filter((_, at) => touches(xs[at])));
    let level = 0;
    while (taken.has(level)) level++;
    levels.push(level);
  }
  return levels;
}

// Where a piece is at a time. Its journey passes `points`, and ends at the piece's own place.
function positionOf(piece, now) {
  const { points, start, end } = piece.journey ?? { end: 0 };
  if (now >= end) return piece;
  const time = Math.max(0, (now - start) / (end - start));
  const along = time * time * (3 - 2 * time) * points.length;
  const leg = Math.floor(along);
  const [from, to] = [points[leg] ?? piece, points[leg + 1] ?? piece];
  return { x: between(from.x, to.x, along - leg), y: between(from.y, to.y, along - leg) };
}

// The dots are on a canvas, because a browser computes the style of each moving element at every frame.
export class DotLayer {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.pieces = new Map();
    this.pointed = [];
    this.extent = { width: 0, height: 0 };
    this.view = { x: 0, y: 0, scale: 1 };
  }

  resize(extent) {
    this.extent = extent;
    this.family = getComputedStyle(this.canvas).fontFamily;
    this.redraw();
  }

  // Each piece has key, dot, share, x and y. It may have `way`: points to pass first, with a `duration` and a `delay`.
  show(dots, size, pieces, duration) {
    const [before, now] = [this.pieces, performance.now()];
    Object.assign(this, { dots, size, pieces: new Map(pieces.map((piece) => [piece.key, piece])) });
    for (const piece of isCalm() ? [] : pieces) {
      const old = before.get(piece.key);
      const hasMoved = old && Math.hypot(old.x - piece.x, old.y - piece.y) > 0.1;
      if (old?.journey?.end > now && (old.journey.isByWay || !hasMoved)) {
        piece.journey = old.journey;
      } else if (piece.way || (hasMoved && duration)) {
        const points = (piece.way ?? [positionOf(old, now)]).map(({ x, y }) => ({ x, y }));
        const start = now + (piece.delay ?? 0);
        piece.journey = { points, start, end: start + (piece.duration ?? duration), isByWay: !!piece.way };
      }
      delete piece.way; // It refers to earlier pieces, which would all stay in memory.
    }
    this.redraw();
  }

  // The part of the drawing that the canvas shows. It is drawn at once, to stay in step with the tree behind it.
  follow(view) {
    this.view = view;
    this.draw();
  }

  highlight(rows) {
    if (!rows.length && !this.pointed.length) return;
    this.pointed = rows;
    this.ink = getComputedStyle(this.canvas).color;
    this.redraw();
  }

  // The row under the pointer, with its description.
  find({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { x, y, scale } = this.view;
    const isUnder = (at) => Math.max(Math.abs(left + x + at.x * scale - clientX), Math.abs(top + y + at.y * scale - clientY)) <= (this.size * scale) / 2;
    const now = performance.now();
    const piece = [...this.pieces.values()].findLast((each) => isUnder(positionOf(each, now)));
    const row = piece && this.dots.rows[piece.dot];
    return row ? { row, text: `#${row}${piece.share === 1 ? "" : ` × ${+piece.share.toFixed(3)}`}` } : null;
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.pending = cancelAnimationFrame(this.pending);
    if (!this.pieces.size && !this.isDrawn) return;
    const { canvas, pen, view, dots } = this;
    const [now, width, pieces] = [performance.now(), this.size - 1, [...this.pieces.values()]];
    // The pixel ratio changes when the window goes to a projector.
    const [across, down] = [this.extent.width, this.extent.height].map((length) => Math.round(length * devicePixelRatio));
    if (across !== canvas.width || down !== canvas.height) Object.assign(canvas, { width: across, height: down });
    pen.resetTransform();
    pen.clearRect(0, 0, across, down);
    this.isDrawn = pieces.length > 0;
    pen.setTransform(...[view.scale, 0, 0, view.scale, view.x, view.y].map((each) => each * devicePixelRatio));
    if (dots?.is_numbered) setFont(pen, width, this.family);
    for (const piece of pieces) {
      const { dot, share } = piece;
      const number = dots.is_numbered && dots.rows[dot];
      drawDot(pen, positionOf(piece, now), width, { style: dots.styles[dot], color: dots.colors[dot], share, number });
    }
    for (const piece of pieces.filter(({ dot }) => this.pointed.includes(dots.rows[dot]))) {
      drawOutline(pen, positionOf(piece, now), width, dots.styles[piece.dot], this.ink);
    }
    if (pieces.some(({ journey }) => journey?.end > now)) this.redraw();
  }
}
