// A lesson: steps with one picture each, whose words appear in turn, and then an exercise.

import { Frames } from "./frames.js";
import { ARROWS } from "./shared.js";

function button(text, onclick, parent) {
  return parent.appendChild(Object.assign(document.createElement("button"), { textContent: text, onclick }));
}

export class Lesson {
  static markup = `<div class="view lesson">
    <header><h1></h1><nav></nav></header>
    <div class="body">
      <section class="words"><div class="text" aria-live="polite"></div></section>
      <section class="figure"><div class="frames"></div><div class="chooser"></div></section>
    </div>
    <footer><button name="back"></button><button name="next"></button></footer>
  </div>`;

  constructor(root, onEvent, mount) {
    this.onEvent = onEvent;
    this.find = (selector) => root.querySelector(selector);
    this.text = this.find(".text");
    this.frames = new Frames(this.find(".frames"), mount);
    this.sent = 0;
    this.find("[name=back]").onclick = () => this.step(-1);
    this.find("[name=next]").onclick = () => this.step(1);
    this.find(".frames").onclick = ({ target }) => target.dataset.frame && this.showFrame(+target.dataset.frame);
  }

  close() {
    this.frames.close();
  }

  update(data) {
    const isNew = data.sequence_id !== this.sequence;
    if (isNew || data.handled > this.sent) this.sent = data.handled;
    if (isNew) {
      Object.assign(this, { sequence: data.sequence_id, scene: data.scene, position: null });
      this.find("h1").textContent = this.scene.title;
    }
    const position = Math.min(data.position, this.scene.steps.length);
    if (data.handled >= this.sent && position !== this.position) this.open(position);
  }

  key(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    this.step(ARROWS[event.key]);
  }

  // Forwards, it first shows what is still hidden.
  step(direction) {
    if (direction > 0 && this.waiting.length) return this.reveal();
    const position = this.position + direction;
    if (position > this.scene.steps.length) this.follow(this.scene.links[0][1]);
    else if (position >= 0) this.go(position);
  }

  go(position) {
    this.open(position);
    this.find("header").scrollIntoView({ block: "nearest" });
    this.onEvent({ stop: position, serial: ++this.sent });
  }

  follow(address) {
    this.onEvent({ link: address, serial: ++this.sent });
  }

  open(position) {
    const { steps, words } = this.scene;
    Object.assign(this, { position, waiting: [], current: steps[position] });
    const nav = this.find("nav");
    const hadFocus = nav.matches(":focus-within");
    nav.replaceChildren();
    for (let at = 0; at <= steps.length; at++) {
      const each = button(at < steps.length ? at + 1 : words.exercise, () => this.go(at), nav);
      Object.assign(each, { ariaCurrent: at === position ? "step" : null, title: `${words.step} ${at + 1}` });
      if (hadFocus && at === position) each.focus();
    }
    this.find(".lesson").classList.remove("answered");
    this.text.replaceChildren();
    this.find(".chooser").replaceChildren();
    this.frames.close();
    if (this.current) this.openStep(this.current);
    else this.openExercise(this.scene.exercise);
    this.showButtons();
  }

  openStep({ ask, options, answer, formulas, remember, links, picture }) {
    this.say("ask", ask);
    const choices = this.say("options", "");
    options.forEach((option, at) => button(option, () => this.answer(at), choices));
    this.waiting = [["answer", answer], ["formulas", formulas], ["remember", `<b>${this.scene.words.remember}</b> ${remember}`, links]].filter(([, html]) => html);
    const chooser = this.find(".chooser");
    if (picture.slider) {
      chooser.innerHTML = `<label><b></b> <input type="range" min="0" max="${picture.frames.length - 1}"><output></output></label>`;
      chooser.querySelector("b").textContent = picture.slider;
      chooser.querySelector("input").oninput = ({ target }) => this.showFrame(+target.value);
    } else {
      picture.labels.forEach((label, at) => button(label, () => this.showFrame(at), chooser));
    }
    this.showFrame(picture.start);
  }

  showFrame(at) {
    const { frames, labels, slider } = this.current.picture;
    this.frames.show(frames[at]);
    this.find(".chooser").querySelectorAll("button").forEach((each, place) => (each.ariaPressed = place === at));
    if (!slider) return;
    Object.assign(this.find(".chooser input"), { value: at, ariaValueText: labels[at] });
    this.find(".chooser output").textContent = labels[at];
  }

  answer(chosen) {
    if (this.waiting[0]?.[0] !== "answer") return;
    const { right, wrong } = this.scene.words;
    const isRight = chosen === this.current.right;
    this.waiting[0][1] = `<b>${isRight ? right : wrong}</b> ${this.waiting[0][1]}`;
    if (!isRight) this.find(".options").children[chosen].className = "wrong";
    this.reveal();
    this.find("[name=next]").focus({ preventScroll: true });
  }

  reveal() {
    const [kind, html, links] = this.waiting.shift();
    const line = this.say(kind, html);
    if (links) this.addLinks(links);
    if (kind === "answer") {
      const { right, picture } = this.current;
      this.find(".lesson").classList.add("answered");
      this.find(".options").children[right]?.classList.add("right");
      for (const each of this.find(".options").children) each.ariaDisabled = true;
      if (picture.revealed !== null) this.showFrame(picture.revealed);
    }
    this.showButtons();
    line.scrollIntoView({ block: "nearest" });
  }

  openExercise({ statement, parts, hint, solution }) {
    const { words, links } = this.scene;
    this.frames.show({ views: [], html: `<div class="dt-text">${statement}</div>`, caption: "" });
    for (const { ask, options } of parts) {
      this.say("ask", ask);
      const [choices, comment] = [this.say("options", ""), this.say("comment", "")];
      for (const [text, isRight, said] of options) {
        const mark = ({ target }) => ((target.className = isRight ? "right" : "wrong"), (comment.innerHTML = said));
        button(text, mark, choices);
      }
    }
    for (const [name, html] of [[words.hint, hint], [words.solution, solution]]) this.say("help", `<details><summary>${name}</summary>${html}</details>`);
    this.addLinks(links.slice(1));
  }

  addLinks(links) {
    const box = this.say("links", "");
    for (const [text, address] of links) button(text, () => this.follow(address), box).setAttribute("role", "link");
  }

  say(kind, html) {
    return this.text.appendChild(Object.assign(document.createElement("div"), { className: kind, innerHTML: html }));
  }

  showButtons() {
    const { words, links } = this.scene;
    Object.assign(this.find("[name=back]"), { textContent: words.back, disabled: !this.position });
    const isAsking = this.waiting[0]?.[0] === "answer";
    const next = Object.assign(this.find("[name=next]"), { className: isAsking && this.current.options.length ? "" : "primary" });
    next.textContent = !this.current ? links[0][0] : isAsking ? words.show_answer : words.next;
  }
}
