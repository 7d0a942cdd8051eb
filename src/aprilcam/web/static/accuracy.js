// The accuracy card: this rig's measured errors, a map of them, and a paragraph for a paper.

import { byId, listRow, setText, svg, tableRow } from "./dom.js";
import { call } from "./gateway.js";
import { millimetres } from "./names.js";
import { onClick } from "./prompts.js";

const inMillimetres = (cm) => (cm === null ? "–" : millimetres(10 * cm));

const FIGURES = [
  ["Jitter at rest", (it) => inMillimetres(it.jitter_cm)],
  [
    "Jitter in facing",
    (it) => (it.yaw_jitter_rad === null ? "–" : `${((it.yaw_jitter_rad * 180) / Math.PI).toFixed(2)}°`),
  ],
  ["Error at a marker left out", (it) => inMillimetres(it.left_out_error_cm)],
  ["Frames a second", (it) => it.rate_hz.toFixed(1)],
  ["Frames dropped", (it) => String(it.dropped_frames)],
  ["Latency", (it) => `${(1000 * it.latency_s).toFixed(0)} ms`],
];

// Lightness alone carries the value, so that it reads without colour vision.
const shade = (share) => `oklch(${0.38 + 0.54 * share} 0.13 ${270 - 175 * share})`;

function drawErrorMap({ xs, ys, errors_cm: rows }) {
  const errors = rows.flat().filter((it) => it !== null);
  const [least, most] = [Math.min(...errors), Math.max(...errors)];
  const [width, height] = [xs[1] - xs[0], ys[0] - ys[1]];
  const cell = (cm, column, row) =>
    svg(
      "rect",
      { x: column * width, y: row * height, width, height, fill: shade((cm - least) / (most - least || 1)) },
      svg("title", {}, `${inMillimetres(cm)} at x ${Math.round(xs[column])}, y ${Math.round(ys[row])} cm`),
    );
  byId("error-map").setAttribute("viewBox", `0 0 ${xs.length * width} ${ys.length * height}`);
  byId("error-map").replaceChildren(
    ...rows.flatMap((cells, row) =>
      cells.flatMap((cm, column) => (cm === null ? [] : [cell(cm, column, row)])),
    ),
  );
  byId("error-scale").style.background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(shade)})`;
  setText(byId("least-error"), errors.length ? inMillimetres(least) : "");
  setText(byId("most-error"), errors.length ? inMillimetres(most) : "");
}

export class AccuracyCard {
  #playfield = null;

  constructor() {
    onClick(byId("measure-accuracy"), () => this.#measure());
  }

  setPlayfield(name) {
    if (name !== this.#playfield) byId("accuracy-results").hidden = true;
    this.#playfield = name;
  }

  async #measure() {
    const playfield = this.#playfield;
    const {
      cameras,
      disagreement_cm: apart,
      error_map: map,
      methods,
      warnings,
    } = await call("measure_accuracy", { playfield });
    if (playfield !== this.#playfield) return;
    byId("accuracy-figures").replaceChildren(
      tableRow("th", ["", ...cameras.map((it) => it.camera)]),
      ...FIGURES.map(([title, figure]) => tableRow("td", [title, ...cameras.map(figure)])),
      ...(apart === null ? [] : [tableRow("td", ["Cameras disagree by", inMillimetres(apart)])]),
    );
    byId("accuracy-warnings").replaceChildren(...warnings.map((it) => listRow("warn", "", it)));
    drawErrorMap(map);
    setText(byId("methods"), methods);
    byId("accuracy-results").hidden = false;
  }
}
