// The viewer. Python works out all that it shows. It knows nothing of the page around it.

import { Curve } from "./curve.js";
import { Inspector } from "./inspector.js";
import { Lesson } from "./lesson.js";
import { Player } from "./player.js";
import { Sheet } from "./sheet.js";
import DOCUMENT_STYLE from "documents/screen.css" with { type: "text" };
import MATHML_FALLBACK_STYLE from "documents/mathml_fallback.css" with { type: "text" };
import FALLBACK_STYLE from "./fallbacks.css" with { type: "text" };
import LESSON_STYLE from "./lesson.css" with { type: "text" };
import PICTURE_STYLE from "./pictures.css" with { type: "text" };
import PLAYER_STYLE from "./player.css" with { type: "text" };

const SCENE_HEIGHT_RATIO = 0.6; // The typical height of a scene, as a fraction of the viewport.

// Chrome before version 105 has no container queries, so there the viewport is used as the container.
function buildStyle() {
  const style = DOCUMENT_STYLE + PICTURE_STYLE + PLAYER_STYLE + LESSON_STYLE + FALLBACK_STYLE + MATHML_FALLBACK_STYLE;
  if (CSS.supports("container-type: size")) return style;
  return style.replaceAll("@container", "@media").replaceAll("cqw", "vw").replace(/([\d.]+)cqh/g, (_, length) => `${length * SCENE_HEIGHT_RATIO}vh`);
}

// Shows `data` in `element`. The result has `update(data)` and `close()` and, for a tree, `step(direction)`.
//
// `onEvent` gets what the visitor did: a `serial` number with `stop` and `value`, `typed`, `node`, `open`, `feature`
// or `link`.
// While a slider moves it also gets `{preview: {isAway}}`, which needs no answer.
export function mount(element, data, onEvent) {
  const root = element.shadowRoot ?? element.attachShadow({ mode: "open" });
  const View = { split: Inspector, curve: Curve, lesson: Lesson, sheet: Sheet }[data.kind] ?? Player;
  root.innerHTML = `<style>${buildStyle()}</style>${View.markup}`;
  const view = new View(root, onEvent, mount);
  view.update(data);
  return view;
}
