// The drawing tools. A drawing is saved only by Done, Enter or a double click on its last point.

import { drawAnnotations } from "./annotations.js";
import { byId, setPressed, setText, svg } from "./dom.js";
import { call } from "./gateway.js";
import { distance } from "./gestures.js";
import { drawingAt } from "./nearest.js";
import { toast } from "./prompts.js";
import { Outbox } from "./saving.js";

const DRAWING_LAYER = "drawn";

const TOOLS = {
  path: { type: "path", fewest: 2, color: "#f59e0b", hint: "Click each turn of the path, or drag along it." },
  zone: { type: "polygon", fewest: 3, color: "#8b5cf6", hint: "Click each corner, or drag round the zone." },
  gate: {
    type: "gate",
    fewest: 2,
    most: 2,
    color: "#10b981",
    hint: "Click the gate's two ends, or drag across.",
  },
  erase: { hint: "Click a drawing to erase it." },
};
const KEYS_HINT = "Arrows move (Shift: 10 cm), Space marks, Enter saves.";
const STROKE_STEP_PX = 14;
const SAME_SPOT_PX = 5;
// A double click, or an impatient second one, must not also erase what lay underneath.
const ERASE_AGAIN_MS = 1500;

export class Drawing {
  #tool = null;
  #points = [];
  #beforeStroke = [];
  #hover = null;
  #playfield = null;
  #shown = [];
  #erased = [];
  #lastErase = null;
  #outbox = new Outbox(() => this.#draw());

  constructor(stage, showLayer) {
    Object.assign(this, { stage, showLayer });
    this.buttons = [...document.querySelectorAll("button[data-tool]")];
    for (const button of this.buttons) {
      button.onclick = () => this.#choose(button.dataset.tool === this.#tool ? null : button.dataset.tool);
    }
    byId("draft-cancel").onclick = () => this.#choose(null);
    byId("draft-undo").onclick = () => this.#undo();
    byId("draft-bar").onsubmit = (event) => {
      event.preventDefault();
      this.#finish();
    };
    addEventListener("keydown", (event) => this.#key(event));
    addEventListener("beforeunload", (event) => this.#outbox.waiting.length && event.preventDefault());
  }

  // `playfield` is null while nothing can be drawn. `shown` are the annotations in the picture.
  update(playfield, shown) {
    if (playfield && playfield !== this.#playfield) {
      [this.#playfield, this.#erased] = [playfield, []];
      this.#choose(null);
    }
    this.#shown = shown;
    for (const button of this.buttons) button.disabled = !playfield;
    this.#draw();
  }

  get isActive() {
    return Boolean(this.#tool);
  }

  get takesStrokes() {
    return Boolean(TOOLS[this.#tool]?.type);
  }

  hover(at) {
    this.#hover = at;
    if (this.#tool) this.#draw();
  }

  tap(at, { reach, isSecond }) {
    if (!this.takesStrokes) this.#erase(at, reach);
    else if (isSecond) this.#finish();
    else this.#add(at, SAME_SPOT_PX);
  }

  stroke(at, isFirst) {
    if (isFirst) this.#beforeStroke = [...this.#points];
    if (isFirst && TOOLS[this.#tool].most) this.#points = [];
    this.#add(at, STROKE_STEP_PX);
  }

  dropStroke() {
    this.#points = this.takesStrokes ? this.#beforeStroke : [];
    this.#draw();
  }

  #choose(tool, points = [], name = "") {
    [this.#tool, this.#points, this.#beforeStroke] = [tool, points, []];
    for (const button of this.buttons) setPressed(button, button.dataset.tool === tool);
    byId("stage").dataset.tool = tool ?? "";
    byId("draft-bar").hidden = !tool;
    byId("layer-bar").hidden = Boolean(tool);
    byId("draft-name").hidden = byId("draft-done").hidden = !this.takesStrokes;
    byId("draft-name").value = name;
    setText(byId("draft-cancel"), this.takesStrokes ? "Cancel" : "Stop erasing");
    if (tool) byId("stage").focus({ preventScroll: true });
    this.#draw();
  }

  #add(at, apartPx) {
    const point = this.stage.toTable(at)?.map((cm) => Math.round(cm * 10) / 10);
    const kept = this.#points.slice(0, (TOOLS[this.#tool].most ?? Infinity) - 1);
    const last = kept.length && this.stage.toScreen(...kept.at(-1));
    if (!point || (last && distance(at, last) < apartPx)) return;
    this.#points = [...kept, point];
    this.#draw();
  }

  #key(event) {
    if (!this.#tool || document.querySelector("dialog[open]")) return;
    if (event.key === "Escape") this.#choose(null);
    if (event.target.matches("input, select")) return;
    if (event.key === "Backspace" || (event.key === "z" && (event.ctrlKey || event.metaKey))) this.#undo();
    else if (event.key === "Enter" && !event.target.matches("button")) this.#finish();
  }

  #finish() {
    const [tool, points, name] = [this.#tool, this.#points, byId("draft-name").value.trim()];
    if (!(points.length >= TOOLS[tool].fewest)) return;
    const { type, color } = TOOLS[tool];
    const look = { shape: { type, points }, style: { color, line_width: 3 } };
    const annotation = { layer: DRAWING_LAYER, id: name || `${tool} 1`, ...look, keep: true };
    this.#choose(null);
    this.showLayer(DRAWING_LAYER);
    this.#outbox.save(this.#playfield, annotation, name ? "refuse" : "rename").catch((error) => {
      const run = () => this.#choose(tool, points, name);
      toast(`The ${tool} was not saved: ${error.message}`, { title: "Edit it", run });
    });
  }

  async #erase(at, reach) {
    const [annotation, last] = [drawingAt(this.stage, this.#shown, at, reach), this.#lastErase];
    if (!annotation || (last && performance.now() < last.until && distance(at, last.at) < reach)) return;
    const erase = (this.#lastErase = { at, until: Infinity });
    try {
      await call("remove_annotation", {
        playfield: this.#playfield,
        layer: annotation.layer,
        id: annotation.id,
      });
      this.#erased.push(annotation);
      this.#draw();
    } catch (error) {
      toast(error.message);
    }
    erase.until = performance.now() + ERASE_AGAIN_MS;
  }

  #undo() {
    if (this.takesStrokes) this.#points = this.#points.slice(0, -1);
    else if (this.#erased.length)
      this.#outbox.save(this.#playfield, this.#erased.pop(), "refuse").catch((error) => toast(error.message));
    this.#draw();
  }

  #hint(isReady) {
    if (byId("cursor").firstChild) return KEYS_HINT;
    if (this.#tool === "erase" && this.#erased.length) return `Erased “${this.#erased.at(-1).id}”.`;
    return isReady ? "Press Done to save it." : (TOOLS[this.#tool]?.hint ?? "");
  }

  #draw() {
    const tool = TOOLS[this.#tool];
    const isReady = this.#points.length >= tool?.fewest;
    setText(byId("draft-hint"), this.#hint(isReady));
    byId("draft-done").disabled = !isReady;
    byId("draft-undo").disabled = !(this.takesStrokes ? this.#points : this.#erased).length;

    const waiting = this.#outbox.waiting.filter((it) => it.playfield === this.#playfield);
    drawAnnotations(
      this.stage,
      waiting.map((it) => ({ ...it.annotation, id: "saving…" })),
      byId("unsaved"),
    );
    const target =
      this.#tool === "erase" && this.#hover && drawingAt(this.stage, this.#shown, this.#hover, 14);
    [...byId("drawings").children].forEach((node, at) =>
      node.classList.toggle("target", this.#shown[at] === target),
    );

    if (!this.#points.length) return byId("draft").replaceChildren();
    const next = this.#hover && this.#points.length !== tool.most && this.stage.toTable(this.#hover);
    const d = this.stage.outline(next ? [...this.#points, next] : this.#points, this.#tool === "zone");
    const corners = this.#points.map((point) => this.stage.toScreen(...point)).filter(Boolean);
    byId("draft").replaceChildren(
      svg("path", { d, class: "casing", "stroke-width": 6 }),
      svg("path", { d }),
      ...corners.map(([cx, cy]) => svg("circle", { cx, cy, r: 4 })),
    );
  }
}
