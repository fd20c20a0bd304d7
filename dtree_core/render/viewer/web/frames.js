// One frame of a picture that Python has worked out beforehand: views side by side or a drawing, and a caption.

export class Frames {
  // `mount` is the viewer's own, and `onEvent` gets the views' events.
  constructor(box, mount, onEvent = () => {}) {
    Object.assign(this, { box, mount, onEvent, slots: [] });
    box.innerHTML = `<div class="shown"><div class="drawing"></div></div><p class="frame-caption" aria-live="polite"></p>`;
    this.drawing = box.querySelector(".drawing");
  }

  show({ views, html, caption }) {
    const changed = this.slots.findIndex((slot, at) => slot.kind !== views[at]?.kind);
    if (changed >= 0) this.close(changed);
    views.forEach((data, at) => {
      const slot = this.slots[at];
      // Nobody answers a view's events here, so they count as handled.
      if (slot) return slot.view.update({ ...data, handled: slot.view.sent });
      const element = this.drawing.parentElement.insertBefore(document.createElement("div"), this.drawing);
      element.className = `slot ${data.kind}`;
      this.slots.push({ element, kind: data.kind, view: this.mount(element, data, this.onEvent) });
    });
    this.drawing.innerHTML = html;
    this.box.lastChild.innerHTML = caption;
  }

  close(from = 0) {
    for (const { element, view } of this.slots.splice(from)) {
      view.close();
      element.remove();
    }
  }
}
