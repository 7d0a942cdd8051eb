// The calibration card: which markers the camera sees, and the buttons that calibrate from them.

import { byId, numberIn, rebuild, showOutcome, svg } from "./dom.js";
import { call } from "./gateway.js";
import { centimetres, millimetres, tagName, tagTitle } from "./names.js";
import { onClick, onSubmit } from "./prompts.js";

// A marker that misses one frame should not blink.
const MISSING_AFTER_MS = 800;
const MOST_NAMED = 6;

export class CalibrationCard {
  #seenAt = new Map();
  #camera = null;

  constructor() {
    const solve = async (tool, parameters) => {
      const outcome = await call(tool, { camera: this.#camera.name, ...parameters });
      return outcome.succeeded
        ? [
            "good",
            `Calibrated. The markers are typically ${millimetres(outcome.reprojection_error_cm * 10)} off.`,
          ]
        : ["bad", `Nothing was changed: ${outcome.reason}`];
    };
    onClick(byId("calibrate"), () => this.#report(() => solve("calibrate")));
    onClick(byId("adopt-markers"), () => this.#report(() => adoptMarkers(this.#camera.playfield)));
    onSubmit(byId("height-form"), () =>
      this.#report(() => solve("locate_camera", { height_cm: numberIn("camera-height") })),
    );
  }

  // `tags` is null until the camera has said what it sees. Gives the markers that it does not see.
  update(camera, playfield, tags) {
    if (camera?.name !== this.#camera?.name) {
      byId("height-form").reset();
      showOutcome(byId("calibration-result"), "", "");
    }
    this.#camera = camera;
    const markers = playfield?.markers ?? [];
    const now = performance.now();
    if (!tags) this.#seenAt.clear();
    for (const { tag } of tags ?? []) this.#seenAt.set(tagName(tag), now);
    const missing = tags
      ? markers.filter((it) => !(now - this.#seenAt.get(tagName(it)) < MISSING_AFTER_MS))
      : [];
    const toneOf = (it) => (!tags ? "" : !missing.includes(it) ? "good" : it.required ? "bad" : "warn");
    rebuild(byId("marker-map"), [playfield, markers.map(toneOf)], () =>
      playfield ? markerMap(playfield, toneOf) : [],
    );
    showOutcome(byId("marker-summary"), ...summary(playfield, tags, missing));
    showOutcome(byId("calibration-note"), "warn", (playfield && camera?.calibration_detail) ?? "");
    byId("calibration-actions").hidden = !playfield || !camera;
    byId("height-form").hidden = !camera?.calibrated;
    return missing;
  }

  async #report(action) {
    const { name } = this.#camera;
    showOutcome(byId("calibration-result"), "", "");
    const outcome = await action().catch((error) => ["bad", error.message]);
    if (name === this.#camera?.name) showOutcome(byId("calibration-result"), ...outcome);
  }
}

async function adoptMarkers(playfield) {
  const { markers } = await call("adopt_markers", { playfield });
  const moves = markers.map(
    ({ tag, position: { x, y } }) =>
      `${tagTitle(tagName(tag))} is now at ${centimetres(x)}, ${centimetres(y)} cm.`,
  );
  return [
    "good",
    moves.join(" ") || "Every marker in view lies where the playfield says. Nothing was changed.",
  ];
}

function summary(playfield, tags, missing) {
  if (!playfield) return ["warn", "This camera has no playfield yet. Press Set up to make one."];
  if (!tags) return ["", "Waiting for the camera…"];
  if (!missing.length) return ["good", `The camera sees all ${playfield.markers.length} markers.`];
  const names = missing.slice(0, MOST_NAMED).map((it) => tagTitle(tagName(it)));
  if (missing.length > MOST_NAMED) names.push(`and ${missing.length - MOST_NAMED} more`);
  const advice = "Each marker must lie flat, uncovered and inside the picture.";
  return [missing.some((it) => it.required) ? "bad" : "warn", `Not seen: ${names.join(", ")}. ${advice}`];
}

function markerMap({ width_cm: width, height_cm: height, markers }, toneOf) {
  const size = Math.max(width, height) / Math.max(11, Math.sqrt(markers.length) * 2);
  const reach = (axis, half) => Math.max(half, ...markers.map((it) => Math.abs(it[axis]))) + size * 0.6;
  const [x, y] = [reach("x", width / 2), reach("y", height / 2)];
  byId("marker-map").setAttribute("viewBox", `${-x} ${-y} ${2 * x} ${2 * y}`);
  const table = svg("rect", {
    class: "table",
    x: -width / 2,
    y: -height / 2,
    width,
    height,
    "stroke-width": size / 15,
  });
  const square = (marker) =>
    svg(
      "g",
      {
        class: "marker",
        "data-tone": toneOf(marker),
        transform: `translate(${marker.x} ${-marker.y}) scale(${size / 20})`,
      },
      svg("title", {}, tagTitle(tagName(marker))),
      svg("rect", { x: -10, y: -10, width: 20, height: 20, rx: marker.family === "aruco" ? 3 : 10 }),
      svg("text", { "font-size": 11 }, String(marker.number)),
    );
  return [table, ...markers.map(square)];
}
