// Turns a mouse, fingers and arrow keys on the picture into taps, strokes and zooming.
// Places are pixels of the picture. Strokes go to the drawing while it takes them, and otherwise pan.

import { byId, svg } from "./dom.js";

// A press that moves less than this is a tap by an unsteady hand.
const SLIP_PX = 24;
const SECOND_TAP_MS = 500;
const REACH_PX = { mouse: 14, touch: 24 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const between = (a, b) => a.map((it, axis) => (it + b[axis]) / 2);
const placeOf = (event) => [event.clientX, event.clientY];

export class Gestures {
  #pointers = new Map();
  #press = null;
  #lastTap = null;
  #cursor = null; // The keyboard's, in centimetres.

  constructor(stage, { drawing, tap, hover }) {
    Object.assign(this, { stage, drawing, tap, hover });
    const surface = byId("stage");
    surface.onpointerdown = (event) => this.#down(event);
    surface.onpointermove = (event) => this.#move(event);
    surface.onpointerup = surface.onpointercancel = (event) => this.#up(event);
    // Chromium otherwise takes a quick stroke for a fling, and spends the next tap on stopping it.
    surface.addEventListener("touchmove", (event) => {
      if (this.#pointers.size && getComputedStyle(surface).touchAction === "none") event.preventDefault();
    });
    surface.onpointerleave = () => hover(null);
    surface.onkeydown = (event) => this.#key(event);
    surface.onblur = () => this.#moveCursor(null);
    // A touchpad's pinch arrives as the wheel with Ctrl.
    surface.onwheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      stage.zoomBy(Math.exp(-Math.max(-30, Math.min(event.deltaY, 30)) / 100), placeOf(event));
    };
  }

  #down(event) {
    if (event.button !== 0 || event.target.closest("button")) return;
    if (event.isPrimary) this.#pointers.clear();
    byId("stage").setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, placeOf(event));
    if (this.#press?.strokes) this.drawing.dropStroke();
    this.#press = this.#pointers.size === 1 ? { at: placeOf(event) } : null;
    this.#moveCursor(null);
  }

  #move(event) {
    const [from, to, press] = [this.#pointers.get(event.pointerId), placeOf(event), this.#press];
    if (event.pointerType !== "touch") this.hover(this.stage.fromWindow(to));
    if (!from) return;
    this.#pointers.set(event.pointerId, to);
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      const factor = Math.max(distance(to, other), 1) / Math.max(distance(from, other), 1);
      return this.stage.zoomBy(factor, between(from, other), between(to, other));
    }
    if (!press || !(press.moved ||= distance(press.at, to) > SLIP_PX)) return;
    if (!this.drawing.takesStrokes) return this.stage.zoom > 1 && this.stage.zoomBy(1, from, to);
    if (!press.strokes) this.drawing.stroke(this.stage.fromWindow(press.at), true);
    press.strokes = true;
    this.drawing.stroke(this.stage.fromWindow(to), false);
  }

  #up(event) {
    const press = this.#press;
    if (!this.#pointers.delete(event.pointerId) || !press) return;
    this.#press = null;
    if (event.type === "pointercancel") return press.strokes && this.drawing.dropStroke();
    if (press.moved) return;
    const last = this.#lastTap;
    const isSecond =
      last && event.timeStamp - last.time < SECOND_TAP_MS && distance(last.at, press.at) < SLIP_PX;
    this.#lastTap = { at: press.at, time: event.timeStamp };
    const reach = REACH_PX[event.pointerType] ?? REACH_PX.mouse;
    this.tap(this.stage.fromWindow(press.at), { reach, isSecond });
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target !== byId("stage")) return;
    const [x, y] = this.#cursor ?? [0, 0];
    const at = this.stage.toScreen(x, y);
    if (ARROWS[event.key]) {
      const [east, north] = ARROWS[event.key].map((it) => it * (event.shiftKey ? 10 : 1));
      this.#moveCursor([x + east, y + north]);
    } else if (event.key === " " && at) {
      if (!this.#cursor) this.#moveCursor([x, y]);
      else if (!event.repeat) this.tap(at, { reach: REACH_PX.mouse, isSecond: false });
    } else if (ZOOM_KEYS[event.key] && at) {
      const { left, top } = byId("frame").getBoundingClientRect();
      this.stage.zoomBy(ZOOM_KEYS[event.key], [left + at[0], top + at[1]]);
      this.#moveCursor([x, y]);
    } else return;
    event.preventDefault();
  }

  #moveCursor(point) {
    const at = point && this.stage.toScreen(...point);
    if (point && !(at?.[0] >= 0 && at[0] <= this.stage.width && at[1] >= 0 && at[1] <= this.stage.height))
      return;
    if (point || this.#cursor) this.hover(at);
    this.#cursor = point;
    const d = at && `M${at[0] - 12} ${at[1]}h24m-12 -12v24`;
    const cross = d ? [svg("path", { d, class: "casing", "stroke-width": 6 }), svg("path", { d })] : [];
    byId("cursor").replaceChildren(...cross);
  }
}
