// The dots in a tree. Each rests under the last card that its row has reached, and travels down the edges to the next.

import { DOT, DotLayer, packed } from "./dots.js";
import { groupItems } from "./shared.js";

export const TRAY_ROOM = 44;
const NARROWEST_TRAY = 40;
const WIDEST_TRAY = 170;
const CLEARANCE = 4;
const TRAVEL_MS = 520; // for each level
const OPENING_MS = 450;
const SPREAD_MS = 420;

// Where a card's dots go: under it if they can, and clear of the other cards and their answers.
function trayOf(card, cards, room, length, height) {
  const { x, y } = card.foot;
  let { left, right } = room;
  for (const other of cards.filter((each) => each !== card)) {
    const { to, box, face, answer } = other;
    const isNeighbour = to.y === card.to.y;
    if (!isNeighbour && (box.bottom < y || box.top > y + height)) continue;
    const reach = CLEARANCE + (isNeighbour ? Math.abs(to.x - x) : Math.max(face.size[0], answer.size[0])) / 2;
    if (to.x < x) left = Math.max(left, to.x + reach);
    else right = Math.min(right, to.x - reach);
  }
  const width = Math.min(length, WIDEST_TRAY, Math.max(NARROWEST_TRAY, right - left));
  const middle = right - left < width ? (left + right) / 2 : Math.max(left + width / 2, Math.min(x, right - width / 2));
  return { middle, width };
}

export class Trays {
  constructor(canvas) {
    this.layer = new DotLayer(canvas);
  }

  load(flow, continues) {
    if (!continues || flow?.key !== this.flow?.key) this.layer.show(null, 0, []);
    this.flow = flow;
  }

  rowsAt(node) {
    return Object.keys(this.flow?.shares[node] ?? {}).map((dot) => this.flow.dots.rows[dot]);
  }

  nodesOf(rows) {
    return [...this.layer.pieces.values()].filter(({ dot }) => rows.includes(this.flow.dots.rows[dot])).map(({ card }) => card.view.node);
  }

  // Each card has a `foot`, which this moves down past the card's dots.
  show(cards, room, glideMs) {
    if (!this.flow) return;
    const { dots } = this.flow;
    const size = dots.are_few ? DOT.large : DOT.small;
    const earlier = groupItems(this.layer.pieces.values(), (piece) => piece.dot);
    const pieces = [];
    for (const card of cards) {
      const resting = this.restingAt(card);
      if (!resting.length) continue;
      const { x, y } = card.foot;
      const height = dots.are_few ? 4 * size : TRAY_ROOM;
      const { middle, width } = trayOf(card, cards, room, resting.length * size, height);
      const places = packed(resting.length, size, middle, y + 3, width, height);
      pieces.push(...resting.map((piece, at) => ({ ...piece, ...places[at], card, key: `${piece.dot} ${card.view.node}` })));
      card.foot = { x, y: places.at(-1).y + size / 2 };
    }
    const origin = !earlier.size && cards.find((card) => card.view.node === this.flow.origin);
    const starts = origin && this.startsAt(origin, size);
    for (const piece of pieces) {
      if (!this.layer.pieces.has(piece.key)) this.setOut(piece, earlier.get(piece.dot) ?? starts?.[piece.dot] ?? [], !!origin);
    }
    this.layer.show(dots, size, pieces, glideMs);
  }

  restingAt(card) {
    const { shares, dots } = this.flow;
    const passed = (dot) => card.below.reduce((sum, child) => sum + (shares[child.view.node]?.[dot] ?? 0), 0);
    const resting = Object.entries(shares[card.view.node] ?? {}).map(([dot, share]) => ({ dot: +dot, share: share - passed(dot) }));
    return resting.filter(({ share }) => share > 0.002).sort((one, other) => dots.styles[one.dot] - dots.styles[other.dot]);
  }

  startsAt(card, size) {
    const own = Object.keys(this.flow.shares[card.view.node]);
    const places = packed(own.length, size, card.to.x, card.to.y + card.face.size[1], WIDEST_TRAY, TRAY_ROOM);
    return Object.fromEntries(own.map((dot, at) => [dot, [{ ...places[at], card }]]));
  }

  // From a piece of the same row above it, by way of the answers between. Failing that, straight from any piece.
  setOut(piece, sources, isOpening) {
    const way = [];
    for (let card = piece.card; card; card = card.above) {
      const source = sources.find((each) => each.card.view.node === card.view.node);
      if (source) {
        const delay = isOpening * OPENING_MS + (SPREAD_MS * piece.dot) / this.flow.dots.rows.length;
        return way.length && Object.assign(piece, { way: [source, ...way], duration: TRAVEL_MS * (way.length + 0.7), delay });
      }
      way.unshift({ x: card.to.x, y: card.to.y - 14 });
    }
    if (sources.length) piece.way = [sources[0]];
  }
}
