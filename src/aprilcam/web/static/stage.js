// The picture, fitted to the space it has, and the screen position of any point on the table.

import { byId, svg } from "./dom.js";

const PIECES_OF_A_BENT_LINE = 24;
const MOST_ZOOM = 8;

export class Stage {
  width = 0;
  height = 0;
  span = 0; // The longer side before zooming; marks and words are sized by it.
  labelSize = 14;
  zoom = 1;
  projection = null;
  hasPicture = false;
  #aspect = 1.5;
  #shift = [0, 0];
  #canvas = byId("picture");

  constructor(onResize) {
    this.onResize = onResize;
    new ResizeObserver(() => this.#fit()).observe(byId("stage"));
    byId("unzoom").onclick = () => this.zoomBy(0, [0, 0]);
  }

  setProjection(projection) {
    this.projection = projection;
    if (projection?.aspect) this.#setAspect(projection.aspect);
  }

  async showPicture(jpeg, isCurrent) {
    // Cameras do send a broken frame now and then.
    const bitmap = await createImageBitmap(jpeg).catch(() => null);
    if (!bitmap || !isCurrent()) return bitmap?.close();
    const { width, height } = bitmap;
    if (this.#canvas.width !== width || this.#canvas.height !== height)
      Object.assign(this.#canvas, { width, height });
    this.#canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
    this.#setAspect(this.projection?.aspect ?? width / height);
    this.hasPicture = true;
  }

  clearPicture() {
    this.#canvas.getContext("bitmaprenderer").transferFromImageBitmap(null);
    this.hasPicture = false;
  }

  toScreen(x, y, projection = this.projection) {
    const place = projection?.toPicture(x, y);
    return place ? [place[0] * this.width, place[1] * this.height] : null;
  }

  pixelToScreen({ x, y }) {
    return [((x + 0.5) / this.#canvas.width) * this.width, ((y + 0.5) / this.#canvas.height) * this.height];
  }

  // From a place in the window, as pointers give it.
  fromWindow([x, y]) {
    const { left, top } = byId("frame").getBoundingClientRect();
    return [x - left, y - top];
  }

  toTable([x, y]) {
    return this.projection?.toTable(x / this.width, y / this.height) ?? null;
  }

  // What lay at `from` in the window ends up at `to`.
  zoomBy(factor, from, to = from) {
    const { left, top, width, height } = byId("stage").getBoundingClientRect();
    const middle = [left + width / 2, top + height / 2];
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    this.#shift = middle.map(
      (centre, axis) => to[axis] - centre - ((from[axis] - centre - this.#shift[axis]) * zoom) / this.zoom,
    );
    this.zoom = zoom;
    this.#fit();
  }

  // SVG path data through points on the table. A lens bends straight lines, so there they go in pieces.
  outline(points, closed = false, bentPieces = Math.ceil(PIECES_OF_A_BENT_LINE / Math.sqrt(points.length))) {
    const corners = closed ? [...points, points[0]] : points;
    const pieces = this.projection?.bends ? bentPieces : 1;
    let [data, command] = ["", "M"];
    corners.forEach(([x, y], index) => {
      const [fromX, fromY] = corners[index - 1] ?? [x, y];
      for (let piece = index ? 1 : pieces; piece <= pieces; piece++) {
        const at = this.toScreen(
          fromX + ((x - fromX) * piece) / pieces,
          fromY + ((y - fromY) * piece) / pieces,
        );
        if (at) data += `${command}${at[0].toFixed(1)} ${at[1].toFixed(1)}`;
        command = at ? "L" : "M";
      }
    });
    return data;
  }

  // Text centred `linesUp` lines above a screen position, and nudged in from the picture's edges.
  label(text, [x, y], linesUp = 0, attributes = {}) {
    const isInside = x >= 0 && x <= this.width && y >= 0 && y <= this.height;
    const inset = (value, margin, size) =>
      isInside ? Math.max(margin, Math.min(value, size - margin)) : value;
    const halfWidth = Math.min(text.length * this.labelSize * 0.3, this.width / 2);
    const at = {
      x: inset(x, halfWidth, this.width),
      y: inset(y - linesUp * this.labelSize, this.labelSize * 0.7, this.height),
    };
    return svg("text", { ...at, ...attributes }, text);
  }

  #setAspect(aspect) {
    if (aspect === this.#aspect) return;
    this.#aspect = aspect;
    document.body.style.setProperty("--aspect", aspect);
    this.#fit();
  }

  #fit() {
    const { width, height } = byId("stage").getBoundingClientRect();
    const fitted = Math.min(width, height * this.#aspect);
    this.width = fitted * this.zoom;
    this.height = this.width / this.#aspect;
    this.span = Math.max(fitted, fitted / this.#aspect);
    this.labelSize = Math.max(10.5, this.span / 66);
    const spare = [this.width - width, this.height - height].map((it) => it / 2);
    this.#shift = this.#shift.map((shift, axis) =>
      spare[axis] > 0 ? Math.min(Math.max(shift, -spare[axis]), spare[axis]) : 0,
    );
    Object.assign(byId("frame").style, {
      width: `${this.width}px`,
      height: `${this.height}px`,
      left: `${this.#shift[0] - spare[0]}px`,
      top: `${this.#shift[1] - spare[1]}px`,
    });
    byId("frame").style.setProperty("--label", `${this.labelSize}px`);
    byId("stage").classList.toggle("zoomed", this.zoom > 1);
    this.onResize();
  }
}
