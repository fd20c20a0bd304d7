// A tree beside its explanations, all of which Python has worked out beforehand.

import { Frames } from "./frames.js";
import { ARROWS, Link } from "./shared.js";

export class Sheet {
  static markup = `<div class="view sheet">
    <div class="tree"></div>
    <div class="panel"><div class="chart"></div><div class="title dt-text"></div><div class="frames"></div><div class="working"></div></div>
  </div>`;

  constructor(root, onEvent, mount) {
    this.mount = mount;
    this.find = (selector) => root.querySelector(selector);
    this.frames = new Frames(this.find(".frames"), mount, ({ preview }) => preview && this.find(".working").classList.toggle("away", preview.isAway));
    this.link = new Link(({ position }) => position !== undefined && this.explain(position));
    this.link.name = "frames";
  }

  // A sheet does not change, apart from `isPresenting`.
  update({ scene, isPresenting }) {
    this.find(".sheet").classList.toggle("presenting", !!isPresenting);
    if (this.scene) return;
    this.scene = scene;
    this.find(".panel").hidden = !scene.panels.length;
    this.player = this.mount(this.find(".tree"), scene.tree, (event) => this.answer(event));
    this.chart = scene.chart && this.mount(this.find(".chart"), scene.chart, () => {});
  }

  close() {
    for (const part of [this.frames, this.link, this.player, this.chart]) part?.close();
  }

  // A click on a node goes to its step, if it has one. Otherwise it brings the node into focus.
  answer({ preview, node, open }) {
    if (preview) return;
    const { tree, panels, panel_of } = this.scene;
    const step = node === undefined ? -1 : tree.track.stops.findIndex(({ marked }) => marked === node);
    const position = step < 0 ? this.player.position : step;
    const focus = step < 0 ? (open ?? node) || null : null;
    this.player.update({ ...tree, position, focus, marked: panels[panel_of?.[position]]?.node ?? null, handled: this.player.sent });
  }

  explain(position) {
    const { panels, panel_of } = this.scene;
    const panel = panels[panel_of?.[position] ?? position];
    if (!panel || panel === this.panel) return;
    this.panel = panel;
    this.find(".title").innerHTML = panel.title;
    this.find(".working").innerHTML = panel.working;
    this.frames.show(panel.frame);
  }

  // On a projector, a step forwards first shows the next line of the working.
  key(event) {
    const line = ARROWS[event.key] > 0 && this.find(".presenting .working .dt-text > :not(.revealed)");
    if (!line) return this.player.key(event);
    event.preventDefault();
    line.classList.add("revealed");
    line.scrollIntoView({ block: "nearest" });
  }
}
