// What lies on the table: its grid and features, the tags that are read and the markers that are not.

import { byId, rebuild, svg } from "./dom.js";
import { tagName, tagTitle } from "./names.js";

const GRID_STEPS_CM = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000];

export function circlePoints(x, y, radius) {
  const turns = Array.from({ length: 72 }, (_, index) => (index / 72) * 2 * Math.PI);
  return turns.map((turn) => [x + radius * Math.cos(turn), y + radius * Math.sin(turn)]);
}

function rectanglePoints(x, y, width, height) {
  return [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([right, up]) => [x + (right * width) / 2, y + (up * height) / 2]);
}

export function drawScenery(stage, playfield, { withGrid, withFeatures }) {
  const nodes = [];
  if (playfield && stage.projection && stage.width) {
    if (withGrid) nodes.push(...grid(stage, playfield));
    if (withFeatures) nodes.push(...features(stage, playfield));
  }
  byId("scenery").replaceChildren(...nodes);
}

function grid(stage, { width_cm: width, height_cm: height }) {
  const step = GRID_STEPS_CM.find((cm) => (cm / width) * stage.width > stage.labelSize * 4) ?? width;
  const within = (size) => {
    const count = Math.ceil(size / 2 / step) - 1;
    return Array.from({ length: 2 * count + 1 }, (_, index) => (index - count) * step);
  };
  const line = (value, ends) => svg("path", { class: value ? "grid" : "axis", d: stage.outline(ends) });
  const tick = (value, x, y) => {
    const at = value && stage.toScreen(x, y); // Markers usually sit at the middle of an edge.
    return at ? [stage.label(String(value).replace("-", "−"), at, 0, { class: "tick" })] : [];
  };
  return [
    svg("path", { class: "edge", d: stage.outline(rectanglePoints(0, 0, width, height), true) }),
    ...within(width).map((x) =>
      line(x, [
        [x, -height / 2],
        [x, height / 2],
      ]),
    ),
    ...within(height).map((y) =>
      line(y, [
        [-width / 2, y],
        [width / 2, y],
      ]),
    ),
    ...within(width).flatMap((x) => tick(x, x, -height / 2)),
    ...within(height).flatMap((y) => tick(y, -width / 2, y)),
  ];
}

// The picture shows the real ones; these stand in where there is no picture.
function features(stage, { dots, rectangles, markers }) {
  const patch = (points, color) =>
    svg("path", { d: stage.outline(points, true), fill: CSS.supports("color", color) ? color : "gray" });
  return [
    ...dots.map((it) => patch(circlePoints(it.x, it.y, (it.diameter_cm ?? 3) / 2), it.color)),
    ...rectangles.map((it) => patch(rectanglePoints(it.x, it.y, it.width_cm, it.height_cm), it.color)),
    ...markers.map((it) => patch(rectanglePoints(it.x, it.y, it.size_cm ?? 4, it.size_cm ?? 4), "#3b4a5f")),
  ];
}

export function drawTagOutlines(stage, tags) {
  const nodes = tags.flatMap(({ tag, pixel_corners: pixels }) => {
    const corners = pixels.map((pixel) => stage.pixelToScreen(pixel));
    const outline = svg("polygon", { class: "tag-outline", points: corners.join(" ") });
    if (stage.projection) return [outline]; // Robots then carry their own names.
    const top = [(corners[0][0] + corners[2][0]) / 2, Math.min(...corners.map(([, y]) => y))];
    return [outline, stage.label(tagTitle(tagName(tag)), top, 0.9)];
  });
  byId("tag-outlines").replaceChildren(...nodes);
}

// The projection may be out of date: it is still the best guess of where to look.
export function drawMissingMarkers(stage, projection, markers) {
  const marks = markers
    .map((marker) => [tagTitle(tagName(marker)), stage.toScreen(marker.x, marker.y, projection)])
    .filter(([, at]) => at);
  rebuild(byId("missing-marks"), marks, () =>
    marks.flatMap(([title, [cx, cy]]) => [
      svg("circle", { class: "missing", cx, cy, r: stage.labelSize * 2.2 }),
      stage.label(`${title} not seen`, [cx, cy], cy < stage.height / 2 ? -3.2 : 3.2),
    ]),
  );
}
