// Shows one state of an animation: which cards are there, with which face, and where. It glides between states.

import { Camera } from "./camera.js";
import { Card, PILL_ROOM } from "./card.js";
import { between, isCalm, shape } from "./shared.js";
import { Silhouette } from "./silhouette.js";
import { TRAY_ROOM, Trays } from "./trays.js";

const GLIDE_MS = 260;
const GHOST_MS = 900;
const MOST_GHOSTS = 14; // Each is painted in a layer of its own.
const SILHOUETTE_ROOM = 70;
const WIDEST_SPREAD = 1.5;

export class Stage {
  // `onPoint` gets the node and the rows that the pointer is on.
  constructor(box, report, onPoint) {
    const svg = box.querySelector("svg");
    this.world = shape("g", {}, svg);
    this.silhouette = new Silhouette(this.world);
    this.edges = shape("g", {}, this.world);
    this.nodes = shape("g", {}, this.world);
    this.trays = new Trays(box.querySelector(".dots"));
    this.tip = box.querySelector(".tip");
    this.cards = new Map();
    this.ghosts = new Set();
    this.camera = new Camera(svg, () => this.draw());
    this.glideMs = isCalm() ? 1 : GLIDE_MS;
    svg.onclick = (event) => this.camera.dragged || this.trays.layer.find(event) || this.choose(event.target, report, this.under(event));
    svg.onkeydown = (event) => this.walk(event, report);
    svg.onmousemove = svg.onmouseleave = (event) => this.hover(event, onPoint);
    this.watcher = new ResizeObserver(([{ contentRect }]) => {
      this.camera.size = contentRect;
      this.trays.layer.resize(contentRect);
      this.jump = true;
      if (this.looks) this.show(this.state, this.looks);
    });
    this.watcher.observe(box); // For an <svg>, Chrome 100 reports the size of its content, which is 0 at first.
  }

  get shown() {
    return [...this.cards.values()].filter((card) => card.shown);
  }

  under(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.world.getScreenCTM().inverse());
    return event.type === "mouseleave" || event.target.closest(".node") ? null : this.silhouette.find(x, y);
  }

  hover(event, onPoint) {
    const dot = event.type !== "mouseleave" && this.trays.layer.find(event);
    const found = dot || this.under(event);
    const node = found ? found.node : event.target.closest(".node")?.dataset.node;
    this.tip.textContent = found?.text ?? "";
    if (this.hovered === (this.hovered = dot ? dot.text : node)) return;
    onPoint(node === undefined ? { rows: dot ? [dot.row] : [] } : { node: +node, rows: this.trays.rowsAt(node) });
  }

  highlight({ node, rows }) {
    const nodes = node === undefined ? this.trays.nodesOf(rows) : [node];
    for (const card of this.shown) card.group.classList.toggle("pointed", nodes.includes(card.view.node));
    this.silhouette.spot(this.silhouette.drawn?.find((at) => this.silhouette.data.node[at] === (node ?? this.looks.marked)));
    this.trays.layer.highlight(rows);
  }

  choose(target, report, found) {
    const pill = target.closest(".pill");
    const node = target.closest(".node");
    if (pill || found) report({ open: found?.node ?? +pill.dataset.opens });
    else if (node) report({ node: +node.dataset.node });
  }

  // Up and down move a cursor over the nodes, from the marked one. Enter or Space picks one, and with Shift unfolds it.
  walk(event, report) {
    const { shown } = this;
    const card = shown.find((each) => each.view.node === this.cursor);
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move) {
      const marked = shown.find((each) => each.view.node === this.looks.marked);
      const next = card ? shown.at((shown.indexOf(card) + move) % shown.length) : (marked ?? shown[0]);
      this.cursor = next.view.node;
      for (const each of shown) each.group.classList.toggle("cursor", each === next);
      this.camera.reveal(next.box);
    } else if (card && ["Enter", " "].includes(event.key)) {
      this.choose((event.shiftKey && card.pill) || card.group, report);
    } else {
      return;
    }
    event.preventDefault();
  }

  // Nodes that the last animation also had keep their cards, and start from where they were.
  load({ animation, flow, folded }, continues) {
    const before = this.cards;
    Object.assign(this, { animation, wording: folded, layout: null, jump: !continues });
    const kept = ({ node, parent }) => continues && before.get(node)?.shown && before.get(node).view.parent === parent && before.get(node);
    this.cards = new Map(animation.views.map((view) => [view.node, (kept(view) || new Card()).of(view)]));
    for (const [node, card] of before) if (this.cards.get(node) !== card) this.remove(card);
    this.silhouette.load(animation.silhouette);
    this.trays.load(flow, continues);
  }

  // The layout that shows the most cards at a readable size, the focus among them. If none fits, the narrowest.
  chosenLayout(state, focus) {
    const isThere = (node) => state < this.cards.get(+node).view.gone;
    const needed = this.cards.has(focus) && isThere(focus) ? focus : 0;
    const scored = this.animation.layouts.filter((layout, at) => at < this.animation.n_overviews || (needed && needed in layout.places)).map((layout) => {
      const nodes = Object.keys(layout.places);
      const cards = nodes.filter(isThere).map((node) => this.cards.get(+node));
      const leaves = cards.filter(({ view }) => state >= view.collapses).length;
      const hidden = this.cards.get(0).leavesAt(state) - leaves;
      const isPartial = hidden > 0;
      const foot = (isPartial ? PILL_ROOM + Math.min(SILHOUETTE_ROOM, 15 + 3 * hidden) : 0) + (this.trays.flow ? TRAY_ROOM - 20 * isPartial : 0);
      const box = { left: layout.left, right: layout.right, top: 0, bottom: layout.bottom + foot };
      const excess = this.camera.excess(box);
      const spare = nodes.length === this.animation.final_size ? 1 : cards.length - nodes.length;
      const branches = cards.filter(({ view }) => view.parent === needed).length;
      return { layout, box, isPartial, rank: [+(needed in layout.places), -Math.max(1, excess), branches, cards.length, spare] };
    });
    const order = (one, other) => one.rank.map((value, at) => value - other.rank[at]).find(Boolean) ?? 0;
    return scored.reduce((best, each) => (order(each, best) > 0 ? each : best));
  }

  show(state, looks) {
    const { marked, lit, focus, ghosts } = looks;
    if (marked !== this.looks?.marked && marked !== this.cursor) this.cursor = undefined;
    Object.assign(this, { state, looks });
    if (!this.camera.size.width) return;
    const { layout, box, isPartial } = this.chosenLayout(state, focus);
    if (layout !== this.layout) this.camera.byHand = false;
    this.silhouette.gather(layout.places, this.animation.final_size ? state : this.silhouette.lastShrunk(state));
    this.layout = layout;
    const [x, y] = layout.places[focus] ?? [0, 0];
    const { view, room, spread } = this.camera.fitting(box, { x, y }, isPartial, WIDEST_SPREAD);
    const older = [...this.ghosts];
    for (const [node, card] of this.cards) {
      const place = layout.places[node];
      if (place && state < card.view.gone) {
        Object.assign(card, { to: { x: place[0] * spread, y: place[1] }, above: this.cards.get(place[2]), below: [] });
        card.above?.below.push(card);
        card.dress(state);
        if (!card.shown) this.enter(card);
        card.group.classList.toggle("marked", node === marked);
        card.group.classList.toggle("cursor", node === this.cursor);
        for (const part of [card.group, card.edge]) part.classList.toggle("dim", !!lit && !lit.includes(node));
        card.edge.classList.toggle("lit", !!lit?.includes(node));
      } else if (card.shown) {
        this.leave(card, ghosts && state >= card.view.gone);
      } else if (!card.fading) {
        card.at = null;
      }
    }
    for (const card of older) if (this.ghosts.size > MOST_GHOSTS && card.fading) this.remove(card);
    const { shown } = this;
    for (const card of shown) {
      const stub = layout.stubs[card.view.node];
      card.fold(state, stub ? [stub[0] * spread, ...stub.slice(1)] : undefined, this.wording);
    }
    this.trays.show(shown, room, this.jump ? 0 : this.glideMs);
    this.silhouette.show(state, shown, room, marked);
    this.aim(view, this.jump);
    this.jump = false;
  }

  enter(card) {
    clearTimeout(card.fading);
    this.ghosts.delete(card);
    card.at ??= card.above?.at ?? card.to;
    Object.assign(card, { shown: true, fading: null, placed: null });
    card.group.setAttribute("class", "node");
    card.edge.setAttribute("class", "edge");
    this.nodes.append(card.group);
    this.edges.append(card.edge);
  }

  remove(card) {
    clearTimeout(card.fading);
    card.group.remove();
    card.edge.remove();
    card.fading = card.at = null;
    this.ghosts.delete(card);
  }

  leave(card, asGhost) {
    card.shown = false;
    if (!asGhost) return this.remove(card);
    this.ghosts.add(card);
    // A ghost keeps its place under the node that it was cut from.
    const { at } = card.above;
    card.offset = at && { x: card.at.x - at.x, y: card.at.y - at.y };
    card.group.setAttribute("class", "ghost");
    card.edge.setAttribute("class", "edge ghost");
    this.nodes.prepend(card.group);
    card.fading = setTimeout(() => this.remove(card), GHOST_MS);
  }

  fit() {
    this.camera.byHand = false;
    this.show(this.state, this.looks);
  }

  aim(view, atOnce) {
    for (const card of this.shown) card.from = card.at;
    this.shot = { from: this.camera.view, to: view };
    // The glide starts a frame in, so that a drag which aims anew at every frame still moves.
    this.started = atOnce ? -Infinity : performance.now() - 16;
    if (atOnce) this.glide();
    else this.pending ||= requestAnimationFrame(() => this.glide());
  }

  glide() {
    const time = Math.min(1, (performance.now() - this.started) / this.glideMs);
    const share = 1 - (1 - time) ** 3;
    for (const card of this.cards.values()) {
      const { above } = card;
      if (card.shown) {
        const at = { x: between(card.from.x, card.to.x, share), y: between(card.from.y, card.to.y, share) };
        const isStill = card.placed === card.face && at.x === card.at.x && at.y === card.at.y;
        Object.assign(card, { at, isStill, placed: card.face });
        if (!isStill || !(above?.isStill ?? true)) card.place();
      } else if (card.fading && card.offset && above.at) {
        card.at = { x: above.at.x + card.offset.x, y: above.at.y + card.offset.y };
        card.place();
      }
    }
    if (!this.camera.byHand) {
      const { from, to } = this.shot;
      const mixed = (name) => between(from[name], to[name], share);
      this.camera.view = { x: mixed("x"), y: mixed("y"), scale: mixed("scale") };
    }
    // This frame is requested before the dots request theirs, so that they are drawn once, after the camera has moved.
    cancelAnimationFrame(this.pending);
    this.pending = time < 1 && requestAnimationFrame(() => this.glide());
    this.draw();
  }

  draw() {
    const { x, y, scale } = this.camera.view;
    // Setting even the same transform would lay out and paint every card again.
    const transform = `matrix(${scale.toFixed(4)}, 0, 0, ${scale.toFixed(4)}, ${x.toFixed(1)}, ${y.toFixed(1)})`;
    if (transform === this.world.getAttribute("transform")) return;
    this.world.setAttribute("transform", transform);
    this.trays.layer.follow({ x, y, scale });
  }
}
