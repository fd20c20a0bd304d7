// One node's rows, as dots and as a table. They regroup by the candidate that is pointed at, and a threshold can be
// dragged through them.

import { DOT, DotLayer, packed, stacked } from "./dots.js";
import { Link, groupItems, nearest, onDrag, shareOf, unitOf } from "./shared.js";

const REGROUP_MS = 380;

export class Inspector {
  static markup = `<div class="view inspector">
    <div class="picture">
      <div class="headings"></div><div class="plot"></div><canvas class="dots"></canvas>
      <input type="range" min="0" step="1">
    </div>
    <p class="dt-aside caption"></p><div class="dt-text"></div>
  </div>`;

  constructor(root, onEvent) {
    this.onEvent = onEvent;
    this.find = (selector) => root.querySelector(selector);
    [this.picture, this.range, this.text] = [".picture", "input", ".dt-text"].map(this.find);
    this.sent = 0;
    this.link = new Link((message) => this.hear(message));
    this.layer = new DotLayer(this.find(".dots"));
    this.picture.onmousemove = this.picture.onmouseleave = (event) => {
      const dot = !event.buttons && this.layer.find(event);
      if (this.picture.title !== (this.picture.title = dot?.text ?? "")) this.point(dot ? [dot.row] : []);
    };
    this.watcher = new ResizeObserver(([{ contentRect }]) => {
      this.layer.resize(contentRect);
      if (this.scene) this.placeDots(0);
    });
    this.watcher.observe(this.picture);

    const drag = (event, isReleased) => this.slide(nearest(this.slider.places, shareOf(event, this.find(".area"))[0]), isReleased);
    onDrag(this.picture, drag, () => this.slider);
    this.range.onchange = () => this.slide(+this.range.value, true);
    const candidate = ({ target }) => target.closest("[data-pick]")?.dataset.pick;
    this.text.onpointerover = (event) => {
      this.show(candidate(event) ?? this.picked);
      this.point([event.target.closest("[data-row]")?.dataset.row].filter(Boolean).map(Number));
    };
    this.text.addEventListener("focusin", this.text.onpointerover);
    this.text.onpointerleave = () => (this.show(this.picked), this.point([]));
    this.text.onclick = (event) => candidate(event) && this.report({ feature: +(this.picked = candidate(event)) });
    this.text.onkeydown = (event) => {
      if (!["Enter", " "].includes(event.key) || !candidate(event)) return;
      event.preventDefault();
      this.text.onclick(event);
    };
  }

  close() {
    this.link.send({ line: null });
    this.link.close();
    this.watcher.disconnect();
  }

  update(data) {
    const { scene } = data;
    const continues = data.sequence_id === this.data?.sequence_id;
    if (!continues || data.handled > this.sent) this.sent = data.handled;
    if (!continues || (data.handled >= this.sent && !this.held)) Object.assign(this, { position: data.position, picked: scene.picked });
    this.data = data;
    this.link.name = data.link;
    if (scene !== this.scene) this.load(scene, continues);
    this.feature = null;
    this.show(this.find("[data-pick]:hover")?.dataset.pick ?? this.picked);
  }

  load(scene, continues) {
    const focused = this.find("[data-pick]:focus")?.dataset.pick;
    const scrolled = continues ? this.text.firstElementChild?.scrollTop : 0;
    this.scene = scene;
    this.text.innerHTML = scene.html;
    if (scrolled) this.text.firstElementChild.scrollTop = scrolled;
    this.find(`[data-pick="${focused}"]`)?.focus();
    const row = this.find(".picked");
    const grid = row?.closest(".dt-grid");
    const below = row && row.getBoundingClientRect().bottom - grid.getBoundingClientRect().bottom;
    if (below > 0) grid.scrollTop += below + 20;
    this.find(".caption").textContent = scene.caption;
    this.rows = [...this.text.querySelectorAll(".records tbody tr")];
    this.rows.forEach((each, dot) => (each.dataset.row = scene.dots.rows[dot]));
    // One height for all the candidates, so that pointing at one does not move the list.
    this.picture.classList.toggle("tall", Object.values(scene.groupings).some(({ axes }) => axes));
    this.picture.classList.toggle("crowded", Object.values(scene.groupings).some(({ labels }) => labels.length > 3));
    this.find(".inspector").classList.toggle("few", scene.dots.are_few);
    if (!continues) this.layer.show(null, 0, []);
  }

  show(feature) {
    if (String(feature) === this.feature) return;
    const { groupings, picked, slider } = this.scene;
    this.feature = String(feature);
    this.grouping = groupings[feature] ?? groupings[-1];
    this.slider = +feature === picked && slider;
    const { axes, labels } = this.grouping;
    this.picture.classList.toggle("numeric", !!axes);
    this.picture.classList.toggle("incomplete", !!axes && labels.length > 2);
    this.picture.classList.toggle("drags", !!this.slider);
    this.range.hidden = !this.slider;
    if (this.slider) Object.assign(this.range, { max: slider.places.length - 1, ariaLabel: slider.name });
    this.find(".plot").innerHTML = axes;
    if (axes) this.find(".area").innerHTML = `${this.slider?.curve ?? ""}<i class="marker"></i><i class="mean"></i><i class="mean"></i>`;
    this.showStop();
    this.placeDots(REGROUP_MS);
  }

  showStop() {
    const { grouping, slider, position } = this;
    const labels = slider ? [...slider.labels[position], ...grouping.labels.slice(2)] : grouping.labels;
    const headings = labels.map((label) => `<div>${label}</div>`);
    if (grouping.axes) headings.splice(1, 0, `<span class="gain">${slider ? slider.gains[position] : ""}</span>`);
    this.find(".headings").innerHTML = headings.join("");
    this.groups = grouping.groups.map((group, dot) => (slider && group < 2 ? +(position < slider.first_left[dot]) : group));
    if (grouping.axes) {
      const at = 100 * (slider ? slider.places[position] : grouping.threshold);
      const means = (slider && slider.means?.[position]) || grouping.means;
      this.find(".marker").style.left = `${at}%`;
      this.find(".area").querySelectorAll(".mean").forEach((line, side) => {
        line.hidden = !means.length;
        line.style.inset = `auto ${side ? 0 : 100 - at}% ${100 * means[side]}% ${side ? at : 0}%`;
      });
    }
    if (slider) Object.assign(this.range, { value: position, ariaValueText: slider.values[position] });
    this.sortRows();
    this.sendLine();
    this.onEvent({ preview: { isAway: !!slider && position !== this.data.position } });
  }

  sendLine() {
    const [side, places] = this.slider?.on_plane || [];
    this.link.send({ line: places ? { node: this.scene.node, side, places, position: this.position } : null });
  }

  sortRows() {
    const { groups, rows } = this;
    const { xs, feature } = this.grouping;
    const numbers = this.scene.dots.rows;
    const order = rows.map((_, dot) => dot).sort((one, other) => groups[one] - groups[other] || (xs[one] ?? 0) - (xs[other] ?? 0) || numbers[one] - numbers[other]);
    const body = rows[0]?.parentElement;
    const column = [...this.text.querySelectorAll(".records th")].findLastIndex((cell) => cell.textContent === feature);
    order.forEach((dot, place) => {
      if (body.children[place] !== rows[dot]) body.insertBefore(rows[dot], body.children[place]);
      rows[dot].classList.toggle("first", place > 0 && groups[dot] !== groups[order[place - 1]]);
      [...rows[dot].cells].forEach((cell, at) => cell.classList.toggle("asked", at === column));
    });
  }

  placeDots(duration) {
    const { dots, shares } = this.scene;
    const { xs, ys, axes } = this.grouping;
    const frame = this.layer.canvas.getBoundingClientRect();
    const unit = unitOf(this.picture);
    const size = (dots.are_few ? DOT.large + 2 : DOT.small + (axes ? 1 : 3)) * unit;
    const pieces = shares.map((share, dot) => ({ key: dots.rows[dot], dot, share })).sort((one, other) => dots.styles[one.dot] - dots.styles[other.dot]);
    const headings = this.find(".headings").querySelectorAll(":scope > div");
    const onAxis = (dot) => axes && xs[dot] !== null;
    for (const [group, own] of groupItems(pieces.filter(({ dot }) => !onAxis(dot)), ({ dot }) => this.groups[dot])) {
      const { left, width, bottom } = headings[group].getBoundingClientRect();
      const places = packed(own.length, size, left - frame.left + width / 2, bottom - frame.top + 3, width - 6, frame.bottom - bottom - 6);
      own.forEach((piece, at) => Object.assign(piece, places[at]));
    }
    if (axes) {
      const { left, width, bottom, height } = this.find(".area").getBoundingClientRect();
      const own = pieces.filter(({ dot }) => onAxis(dot));
      const levels = stacked(own.map(({ dot }) => (xs[dot] * width) / size), dots.are_few);
      const pitch = Math.min(size, (height - size) / Math.max(...levels));
      const rise = (dot, at) => (ys.length ? ys[dot] * height : size / 2 + levels[at] * pitch);
      own.forEach((piece, at) => Object.assign(piece, { x: left - frame.left + xs[piece.dot] * width, y: bottom - frame.top - rise(piece.dot, at) }));
    }
    this.layer.show(dots, size, pieces, duration);
  }

  slide(position, isReleased) {
    Object.assign(this, { position, held: !isReleased });
    this.showStop();
    if (isReleased) this.report({ stop: position });
  }

  report(event) {
    this.onEvent({ ...event, serial: ++this.sent });
  }

  point(rows) {
    this.link.send({ pointed: { rows } });
    this.hear({ pointed: { rows } });
  }

  hear({ pointed, threshold, isReleased, isNew }) {
    if (isNew) this.sendLine();
    if (threshold !== undefined && this.slider) this.slide(threshold, isReleased);
    if (!pointed) return;
    this.layer.highlight(pointed.rows);
    for (const row of this.rows) row.classList.toggle("pointed", pointed.rows.includes(+row.dataset.row));
  }
}
