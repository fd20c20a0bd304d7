// A tree with its slider. It has a scene and a track of stops, each with its state and figures, and plays them at once.

import { Plane } from "./plane.js";
import { ARROWS, Link, isCalm } from "./shared.js";
import { Stage } from "./stage.js";
import MARKUP from "./player.html" with { type: "text" };

const PLAY_MS = 2200;

export class Player {
  static markup = MARKUP;

  constructor(root, onEvent) {
    this.onEvent = onEvent;
    this.find = (selector) => root.querySelector(selector);
    this.range = this.find("input[type=range]");
    this.typed = this.find("input[type=text]");
    this.link = new Link((message) => this.hear(message));
    const point = (pointed) => (this.link.send({ pointed }), this.hear({ pointed }));
    this.stage = new Stage(this.find(".canvas"), (event) => this.report(event), point);
    this.plane = new Plane(this.find(".plane"), point, (threshold, isReleased) => this.link.send({ threshold, isReleased }));
    this.sent = 0;

    this.range.onpointerdown = () => (this.held = true);
    this.range.onpointerup = this.range.onpointercancel = () => (this.held = false);
    this.range.oninput = () => this.move(+this.range.value);
    this.range.onchange = () => this.go(+this.range.value);
    this.typed.onchange = () => this.report({ typed: this.typed.value });
    this.typed.onfocus = () => this.typed.select();
    const actions = {
      first: () => this.go(0),
      back: () => this.step(-1),
      next: () => this.step(1),
      last: () => this.go(this.track.count - 1),
      play: () => (this.playing ? this.pause() : this.play()),
      in: () => this.stage.camera.zoom(1.4),
      regions: ({ target }) => (target.ariaPressed = !this.find(".scene").classList.toggle("hides-plane")),
      fit: () => (this.stage.fit(), this.data.focus && this.report({ open: 0 })),
      full: () => (document.fullscreenElement ? document.exitFullscreen() : this.find(".player").requestFullscreen()),
    };
    this.buttons = root.querySelectorAll("button");
    for (const button of this.buttons) button.onclick = actions[button.name];
    this.range.onkeydown = (event) => this.key(event);
    this.find("[name=full]").hidden = !(document.fullscreenEnabled && this.find(".player").requestFullscreen);
  }

  close() {
    this.pause();
    this.stage.watcher.disconnect();
    this.plane.watcher.disconnect();
    this.link.close();
  }

  hear({ pointed, line, go, isReleased, isNew }) {
    if (pointed) for (const part of [this.stage, this.plane]) part.highlight(pointed);
    if (line !== undefined) this.plane.showThreshold(line);
    if (isNew) this.link.send({ position: this.position });
    if (go === undefined) return;
    this.held = true;
    if (isReleased) this.go(go);
    else this.move(go);
  }

  update(data) {
    const before = this.data ?? {};
    this.data = data;
    const continues = data.sequence_id === before.sequence_id;
    // An answer to an older report would pull the slider back, so it moves only once the last one has been handled.
    const adopts = !continues || (data.handled >= this.sent && !this.held);
    if (!continues) this.pause();
    if (!continues || data.handled > this.sent) this.sent = data.handled;
    this.find(".player").className = `view player ${data.kind}`;
    this.link.name = data.link;
    this.find(".player").style.setProperty("--height", data.height);
    for (const button of this.buttons) button.title = button.ariaLabel = data.words[button.name];
    this.find("svg").ariaLabel = data.words.tree;
    if (data.track !== before.track) this.setTrack(data.track);
    if (data.scene !== before.scene) this.setScene(data.scene, continues);
    if (adopts) this.position = data.position;
    this.exact = adopts ? data.exact : null;
    this.show();
    this.link.send({ isNew: true });
    if (data.loops && !continues && !isCalm()) this.playing = setInterval(() => this.step(1), PLAY_MS);
    this.find("[name=play]").ariaPressed = !!this.playing;
  }

  setTrack(track) {
    this.track = track;
    this.range.max = track.count - 1;
    this.range.disabled = track.count < 2;
    this.range.ariaLabel = this.find("label b").textContent = track.name;
    this.typed.ariaLabel = track.typed_name;
    const places = new Set(track.ticks.map((stop) => Math.round((400 * stop) / Math.max(1, track.count - 1)) / 4));
    this.find(".ticks").innerHTML = [...places].map((place) => `<i style="left:${place}%"></i>`).join("");
    this.find(".figures").innerHTML = track.figures.map((name) => `<div><dt>${name}</dt><dd></dd></div>`).join("");
    this.find(".figures").classList.toggle("sum", track.has_sum);
    this.figures = this.find(".figures").querySelectorAll("dd");
  }

  setScene(scene, continues) {
    this.find(".legend").innerHTML = scene.legend;
    this.stage.load(scene, continues);
    this.plane.load(scene.plane);
  }

  get stop() {
    return this.track.stops[this.position - this.track.first];
  }

  show() {
    const { data, position, track } = this;
    this.range.value = position;
    const stop = this.exact ?? this.stop;
    this.link.send({ position });
    this.onEvent({ preview: { isAway: position !== data.position || this.exact !== data.exact } });
    // Past the stops that were sent, the picture waits for Python's next scene.
    if (!stop) return void (this.find("output").textContent = `${position + 1} / ${track.count}`);
    this.find("output").textContent = this.range.ariaValueText = stop.label;
    if (this.exact || !this.typed.matches(":focus")) this.typed.value = stop.label;
    stop.figures.forEach((text, place) => (this.figures[place].textContent = text));
    this.find(".note").textContent = stop.note;
    const marked = position === data.position && data.marked !== null ? data.marked : stop.marked;
    this.stage.show(stop.state, { marked, lit: data.lit, focus: data.focus ?? (data.follow ? marked : null), ghosts: data.ghosts });
    this.plane.show(stop.state);
  }

  move(position) {
    Object.assign(this, { position, exact: null });
    this.show();
  }

  go(position) {
    this.held = false;
    this.move(position);
    this.report({ stop: position, value: this.stop?.value });
  }

  report(event) {
    this.sent++;
    if (!this.data.loops) this.onEvent({ ...event, serial: this.sent });
  }

  // On a track with ticks, a step goes to the next tick.
  step(direction) {
    const { ticks, count, jumps } = this.track;
    const tick = direction > 0 ? ticks.find((at) => at > this.position) : ticks.findLast((at) => at < this.position);
    const position = jumps ? tick : this.position + direction;
    if (position >= 0 && position < count) this.go(position);
    else if (this.data.loops && this.playing) this.go(0);
    else this.pause();
  }

  play() {
    const last = this.track.jumps ? this.track.ticks.at(-1) : this.track.count - 1;
    this.playing = setInterval(() => this.step(1), PLAY_MS);
    this.find("[name=play]").ariaPressed = true;
    if (this.position >= last) this.go(0);
    else this.step(1);
  }

  pause() {
    this.playing = clearInterval(this.playing);
    this.find("[name=play]").ariaPressed = false;
  }

  key(event) {
    if (!ARROWS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    this.step(ARROWS[event.key]);
  }
}
