// Drawing a path or a zone with a mouse or a finger: click its corners, or drag it in one stroke.

import { byId, setPressed, setText, svg, whileBusy } from "./dom.js";
import { call } from "./gateway.js";
import { centimetres } from "./names.js";

const DRAWING_LAYER = "drawn";

const TOOLS = {
  path: {
    call: "draw_path",
    fewest: 2,
    color: "#f59e0b",
    hint: "Click each turn of the path, or drag along it.",
  },
  zone: {
    call: "draw_polygon",
    fewest: 3,
    color: "#8b5cf6",
    hint: "Click each corner of the zone, or drag round it.",
  },
  erase: { hint: "Click a drawing to erase it." },
};
const STROKE_STEP_PX = 14;
const SAME_SPOT_PX = 5;

export class Drawing {
  #tool = null;
  #points = [];
  #hover = null;
  #pressed = null;
  #playfield = null;
  #takenNames = new Set();

  constructor(stage) {
    this.stage = stage;
    this.buttons = [...document.querySelectorAll("button[data-tool]")];
    for (const button of this.buttons) {
      button.onclick = () => this.#choose(button.dataset.tool === this.#tool ? null : button.dataset.tool);
    }
    const overlay = byId("overlay");
    overlay.onpointerdown = (event) => this.#press(event);
    overlay.onpointermove = (event) => this.#move(event);
    overlay.onpointerup = (event) => this.#release(event);
    overlay.onpointercancel = () => (this.#pressed = null);
    overlay.onpointerleave = () => this.#point(null);
    overlay.ondblclick = () => this.#finish();
    overlay.onclick = (event) => this.#erase(event.target.closest(".drawing"));
    byId("draft-cancel").onclick = () => this.#choose(null);
    byId("draft-bar").onsubmit = (event) => {
      event.preventDefault();
      this.#finish();
    };
    addEventListener("keydown", (event) => this.#key(event));
  }

  // `playfield` is null while nothing can be drawn.
  update(playfield, annotations) {
    if (playfield && playfield !== this.#playfield) this.#choose(null);
    this.#playfield = playfield ?? this.#playfield;
    this.#takenNames = new Set(annotations.filter((it) => it.layer === DRAWING_LAYER).map((it) => it.id));
    for (const button of this.buttons) button.disabled = !playfield;
    this.#draw();
  }

  get #draws() {
    return Boolean(TOOLS[this.#tool]?.call);
  }

  #choose(tool) {
    [this.#tool, this.#points, this.#pressed] = [tool, [], null];
    for (const button of this.buttons) setPressed(button, button.dataset.tool === tool);
    byId("overlay").dataset.tool = tool ?? "";
    byId("draft-bar").hidden = !tool;
    byId("layer-bar").hidden = Boolean(tool);
    byId("draft-name").hidden = byId("draft-done").hidden = !this.#draws;
    byId("draft-name").value = "";
    setText(byId("draft-cancel"), this.#draws ? "Cancel" : "Stop erasing");
    this.#draw();
  }

  #freeName() {
    let number = 1;
    while (this.#takenNames.has(`${this.#tool} ${number}`)) number++;
    return `${this.#tool} ${number}`;
  }

  #add(event, apartPx) {
    const point = this.stage.tableAt(event)?.map((cm) => Math.round(cm * 10) / 10);
    const [here, last] = [point, this.#points.at(-1)].map((it) => it && this.stage.toScreen(...it));
    if (!here || (last && Math.hypot(here[0] - last[0], here[1] - last[1]) < apartPx)) return;
    this.#points.push(point);
    this.#draw();
  }

  #press(event) {
    if (!this.#draws || event.button !== 0 || !event.isPrimary) return;
    byId("overlay").setPointerCapture(event.pointerId);
    this.#add(event, SAME_SPOT_PX);
    this.#pressed = { points: this.#points.length };
  }

  #move(event) {
    if (this.#pressed && event.isPrimary) this.#add(event, STROKE_STEP_PX);
    this.#point(this.stage.tableAt(event));
  }

  #release(event) {
    const pressed = this.#pressed;
    this.#pressed = null;
    if (!pressed || this.#points.length === pressed.points) return;
    this.#add(event, 1);
    if (pressed.points === 1) this.#finish();
  }

  #point(at) {
    this.#hover = at;
    setText(byId("pointer"), at ? `x ${centimetres(at[0])}   y ${centimetres(at[1])} cm` : "");
    if (this.#draws) this.#draw();
  }

  #key(event) {
    if (!this.#tool || document.querySelector("dialog[open]")) return;
    if (event.key === "Escape") this.#choose(null);
    if (event.target.matches("input, #draft-cancel")) return;
    if (event.key === "Backspace") {
      this.#points.pop();
      this.#draw();
    } else if (event.key === "Enter" && this.#points.length) {
      event.preventDefault();
      this.#finish();
    }
  }

  async #finish() {
    const tool = TOOLS[this.#tool];
    if (!this.#draws || this.#points.length < tool.fewest || byId("draft-done").ariaBusy) return;
    const id = byId("draft-name").value.trim() || this.#freeName();
    const shape = { layer: DRAWING_LAYER, id, points: this.#points, color: tool.color, line_width: 3 };
    await whileBusy(byId("draft-done"), async () => {
      await call(tool.call, { playfield: this.#playfield, ...shape });
      this.#choose(null);
    });
  }

  #erase(drawing) {
    if (this.#tool !== "erase" || !drawing) return;
    whileBusy(byId("draft-done"), () =>
      call("remove_annotation", { playfield: this.#playfield, ...drawing.dataset }),
    );
  }

  #draw() {
    const tool = TOOLS[this.#tool];
    const ready = this.#points.length >= tool?.fewest;
    setText(
      byId("draft-hint"),
      ready ? "Add more points, then press Done or double-click." : (tool?.hint ?? ""),
    );
    byId("draft-done").disabled = !ready;
    byId("draft-name").placeholder = this.#freeName();
    if (!this.#points.length) return byId("draft").replaceChildren();
    const d = this.stage.outline(
      this.#hover ? [...this.#points, this.#hover] : this.#points,
      this.#tool === "zone",
    );
    const corners = this.#points.map((point) => this.stage.toScreen(...point)).filter(Boolean);
    byId("draft").replaceChildren(
      svg("path", { d, class: "casing", "stroke-width": 6 }),
      svg("path", { d }),
      ...corners.map(([cx, cy]) => svg("circle", { cx, cy, r: 4 })),
    );
  }
}
