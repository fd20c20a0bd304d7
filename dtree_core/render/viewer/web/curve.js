// A chart whose marker follows a linked slider, and moves it when dragged.

import { Link, nearest, onDrag, shareOf } from "./shared.js";

export class Curve {
  static markup = `<div class="view curve"></div>`;

  constructor(root) {
    this.box = root.querySelector(".curve");
    this.link = new Link(({ position }) => position !== undefined && this.show(position));
    const move = (event, isReleased) => {
      const [x] = shareOf(event, this.box.querySelector(".area"));
      this.link.send({ go: nearest(this.scene.places, x), isReleased });
    };
    onDrag(this.box, move, ({ target }) => target.closest(".area"));
  }

  update({ scene, position, link }) {
    this.link.name = link;
    if (scene !== this.scene) this.box.innerHTML = scene.html;
    this.scene = scene;
    this.show(position);
    this.link.send({ isNew: true });
  }

  show(position) {
    this.box.querySelector(".marker").style.left = `${100 * this.scene.places[position]}%`;
  }

  close() {
    this.link.close();
  }
}
