// The calibration card: which markers the camera sees, and the button that calibrates from them.

import { byId, rebuild, sentence, setPressed, setText, svg, whileBusy, withCommands } from "./dom.js";
import { call } from "./gateway.js";
import { millimetres, tagName, tagTitle } from "./names.js";

// A marker that misses one frame should not blink.
const MISSING_AFTER_MS = 800;
const MOST_NAMED = 6;

export class CalibrationCard {
  #seenAt = new Map();
  #camera = null;

  constructor(onToggle) {
    const toggle = (open) => {
      byId("calibration").hidden = !open;
      setPressed(byId("open-calibration"), open);
      byId("calibration-result").replaceChildren();
      if (open) byId("calibration").scrollIntoView({ block: "nearest" });
      onToggle();
    };
    byId("open-calibration").onclick = () => toggle(!this.isOpen);
    byId("close-calibration").onclick = () => toggle(false);
    byId("calibrate").onclick = () => this.#solve(byId("calibrate"), "calibrate", {});
    byId("height-form").onsubmit = (event) => {
      event.preventDefault();
      this.#solve(byId("set-height"), "locate_camera", { height_cm: byId("camera-height").valueAsNumber });
    };
  }

  get isOpen() {
    return !byId("calibration").hidden;
  }

  // `tags` is null until the camera has said what it sees. Gives the markers that it does not see.
  update(camera, playfield, tags) {
    this.#camera = camera?.name;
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
    const [tone, text] = summary(playfield, tags, missing);
    byId("marker-summary").dataset.tone = tone;
    setText(byId("marker-summary"), text);
    byId("calibrate").hidden = !playfield;
    byId("height-form").hidden = !camera?.calibrated;
    return missing;
  }

  #solve(button, tool, parameters) {
    const result = byId("calibration-result");
    result.replaceChildren();
    return whileBusy(button, async () => {
      const outcome = await call(tool, { camera: this.#camera, ...parameters });
      const text = outcome.succeeded
        ? `Calibrated. The markers are typically ${millimetres(outcome.reprojection_error_cm * 10)} off.`
        : `Nothing was changed: ${outcome.reason}`;
      result.dataset.tone = outcome.succeeded ? "good" : "bad";
      result.replaceChildren(...withCommands(sentence(text)));
    });
  }
}

function summary(playfield, tags, missing) {
  if (!playfield) return ["warn", "This camera has no playfield, so there are no markers to look for."];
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
