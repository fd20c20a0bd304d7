// The nodes that have no card, as thin branches that hang under the nearest card above them.

import { shape } from "./shared.js";

const WIDEST_LEAF = 16;
const TALLEST_LEVEL = 30;
const GAP = 8;
const REACH = 14;

export class Silhouette {
  constructor(parent) {
    this.group = shape("g", { class: "silhouette" }, parent);
    this.stems = shape("path", { class: "stem" }, parent);
    this.ring = shape("circle", { class: "spot", r: 0 }, parent);
  }

  load(data) {
    this.data = data;
    this.places = [];
    this.cards = null;
    this.departures = [...data.gone].sort((one, other) => one - other);
    this.group.replaceChildren();
    this.paths = data.colors.map(() => null);
  }

  // While a tree is pruned its branches stay where they were, so that it is plain which ones go. They spread out again
  // each time it has shrunk to a third. This is the last state at which that happened.
  lastShrunk(state) {
    const { departures } = this;
    let last = 0;
    for (let left = departures.length / 3; left > 2 && departures.at(-left) <= state; left /= 3) last = departures.at(-left);
    return last;
  }

  // Sorts the nodes into tufts, one under each card, and numbers each tuft's ends from left to right.
  // It keeps places for the nodes of `state`.
  gather(cards, state) {
    const { node, parent, gone } = this.data;
    if (cards === this.cards && state === this.gathered) return;
    Object.assign(this, { cards, gathered: state });
    const tufts = new Map();
    const places = (this.places = node.map(() => ({})));
    node.forEach((id, at) => {
      const above = places[parent[at]];
      if (gone[at] <= state) return;
      if (id in cards) return void Object.assign(places[at], { host: id, level: 0 });
      Object.assign(places[at], { host: above.host, level: above.level + 1 });
      if (!tufts.has(above.host)) tufts.set(above.host, { ends: 0, levels: 0, members: [] });
      const tuft = tufts.get(above.host);
      tuft.members.push(at);
      tuft.levels = Math.max(tuft.levels, places[at].level);
      places[at].first = tuft.ends;
      if (parent[at + 1] !== at || gone[at + 1] <= state || node[at + 1] in cards) places[at].last = tuft.ends++;
    });
    for (let at = node.length - 1; at > 0; at--) places[parent[at]].last ??= places[at].last;
    this.tufts = tufts;
  }

  // `room` is the part of the drawing that is in view. The tufts share its width by their numbers of ends.
  show(state, cards, room, marked) {
    const { parent, gone, color, colors, node } = this.data;
    const tufts = cards.filter((card) => this.tufts.has(card.view.node) && card.hidden).map((card) => ({ ...this.tufts.get(card.view.node), card }));
    this.spread(tufts.sort((one, other) => one.card.foot.x - other.card.foot.x), room);
    const lines = colors.map(() => "");
    let stems = "";
    this.drawn = [];
    for (const { card, left, width, ends, levels, members } of tufts) {
      const inTheWay = cards.filter(({ to, face }) => to.x + face.size[0] / 2 > left && to.x - face.size[0] / 2 < left + width);
      const top = Math.max(card.foot.y, ...inTheWay.map(({ foot }) => foot.y)) + 2;
      // A tuft that the others have pushed aside hangs from one stem, and not from several lines that cross theirs.
      const x = Math.max(left + width / 4, Math.min(card.foot.x, left + (3 * width) / 4));
      const start = { x, y: top + Math.max(0, Math.min(Math.abs(x - card.foot.x), room.bottom - top) / 4) };
      const height = Math.max(1, Math.min(TALLEST_LEVEL, (room.bottom - start.y) / (levels + 0.5)));
      stems += `M${card.foot.x} ${card.foot.y}V${top}C${card.foot.x} ${start.y} ${x} ${top} ${x} ${start.y}`;
      for (const at of members) {
        if (gone[at] <= state) continue;
        const place = this.places[at];
        place.x = left + (width * (place.first + (place.last ?? place.first) + 1)) / 2 / ends;
        place.y = start.y + (place.level + 0.5) * height;
        const from = place.level > 1 ? this.places[parent[at]] : start;
        lines[color[at]] += `M${from.x.toFixed(1)} ${from.y.toFixed(1)}L${place.x.toFixed(1)} ${place.y.toFixed(1)}`;
        this.drawn.push(at);
      }
    }
    this.stems.setAttribute("d", stems);
    this.group.style.strokeWidth = this.drawn.length < 150 ? 2.5 : 1.4;
    lines.forEach((line, at) => (line || this.paths[at]) && (this.paths[at] ??= shape("path", { stroke: colors[at] }, this.group)).setAttribute("d", line));
    this.state = state;
    this.spot(this.drawn.find((at) => node[at] === marked));
  }

  spread(tufts, room) {
    const spare = room.right - room.left - GAP * tufts.length;
    const leaf = Math.min(WIDEST_LEAF, spare / tufts.reduce((sum, { ends }) => sum + ends, 0));
    let edge = room.left;
    for (const tuft of tufts) {
      tuft.width = tuft.ends * leaf;
      tuft.left = Math.max(edge, tuft.card.foot.x - tuft.width / 2);
      edge = tuft.left + tuft.width + GAP;
    }
    edge = room.right;
    for (const tuft of [...tufts].reverse()) edge = (tuft.left = Math.min(tuft.left, edge - tuft.width)) - GAP;
  }

  spot(at) {
    const { x = 0, y = 0 } = this.places[at] ?? {};
    for (const [name, value] of Object.entries({ cx: x, cy: y, r: at === undefined ? 0 : 6 })) this.ring.setAttribute(name, value);
  }

  // The node nearest to a point, with its description.
  find(x, y) {
    const apart = (at) => Math.hypot(this.places[at].x - x, this.places[at].y - y);
    const at = this.drawn?.reduce((best, each) => (apart(each) < apart(best) ? each : best), this.drawn[0]);
    if (at === undefined || apart(at) > REACH) return null;
    const { node, words, question, prediction, collapses, rows } = this.data;
    return { at, node: node[at], text: `${words[(this.state < collapses[at] ? question : prediction)[at]]} (n = ${rows[at]})` };
  }
}
