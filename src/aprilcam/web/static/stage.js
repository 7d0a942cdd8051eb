// The picture, fitted to the space it has, and the screen position of any point on the table.

import { byId, svg } from "./dom.js";

const PIECES_OF_A_BENT_LINE = 24;

export class Stage {
  width = 0;
  height = 0;
  labelSize = 14;
  projection = null;
  hasPicture = false;
  #aspect = 1.5;
  #canvas = byId("picture");

  constructor(onResize) {
    this.onResize = onResize;
    new ResizeObserver(() => this.#fit()).observe(byId("stage"));
    byId("fill-screen").onclick = () => byId("screen").requestFullscreen();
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

  tableAt(pointerEvent) {
    const { left, top } = byId("frame").getBoundingClientRect();
    const [u, v] = [(pointerEvent.clientX - left) / this.width, (pointerEvent.clientY - top) / this.height];
    return this.projection?.toTable(u, v) ?? null;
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
    this.width = Math.min(width, height * this.#aspect);
    this.height = this.width / this.#aspect;
    this.labelSize = Math.max(10.5, Math.max(this.width, this.height) / 66);
    Object.assign(byId("frame").style, { width: `${this.width}px`, height: `${this.height}px` });
    byId("frame").style.setProperty("--label", `${this.labelSize}px`);
    this.onResize();
  }
}
