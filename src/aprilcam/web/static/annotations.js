// What agents and people have drawn.

import { byId, svg } from "./dom.js";
import { circlePoints } from "./scenery.js";

// Line widths are pixels on a picture about this wide; a projector's grow with it.
const NOMINAL_WIDTH_PX = 800;

export function drawAnnotations(stage, annotations, group = byId("drawings")) {
  const nodes = annotations.map(({ layer, id, shape, style }) => {
    const pen = {
      color: style.color,
      width: (style.line_width ?? 2) * Math.max(1, stage.span / NOMINAL_WIDTH_PX),
    };
    const parts = SHAPES[shape.type](stage, shape, pen, id);
    return svg("g", { class: "drawing", "data-layer": layer, "data-id": id }, ...parts);
  });
  group.replaceChildren(...nodes);
}

function stroke(d, { color, width }, fill = {}) {
  return [
    svg("path", { d, class: "casing", "stroke-width": width + 2.5 }),
    svg("path", { d, stroke: color, "stroke-width": width, ...fill }),
  ];
}

function spot([cx, cy], r, color) {
  return svg("circle", { cx, cy, r, fill: color, stroke: "#fff", "stroke-width": r / 3 });
}

function zone(stage, points, pen, name) {
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  // Above the middle, where a goal's own dot usually lies.
  const top = Math.max(...points.map(([, y]) => y));
  const middle = stage.toScreen(mean(0), (mean(1) + top) / 2);
  const edge = stroke(stage.outline(points, true), pen, { fill: pen.color, "fill-opacity": 0.22 });
  return [...edge, middle && stage.label(name, middle)];
}

function arrowHead([fromX, fromY], [x, y], size, color) {
  const transform = `translate(${x} ${y}) rotate(${(Math.atan2(y - fromY, x - fromX) * 180) / Math.PI})`;
  const d = `M${size * 0.4} 0L${-size} ${size * 0.7}V${-size * 0.7}Z`;
  return svg("path", { d, transform, fill: color, class: "casing" });
}

const SHAPES = {
  path(stage, { points }, pen, id) {
    const [start, before, end] = [points[0], points.at(-2), points.at(-1)].map(
      (it) => it && stage.toScreen(...it),
    );
    const size = stage.labelSize * 0.45 + pen.width;
    return [
      ...stroke(stage.outline(points), pen),
      start && spot(start, size * 0.55, pen.color),
      before && end && arrowHead(before, end, size, pen.color),
      start && stage.label(id, start, 1.2),
    ];
  },
  // The arrow points forward: a robot that crosses that way has the first point on its left.
  gate(stage, { points }, pen, id) {
    const [[x0, y0], [x1, y1]] = points;
    const [x, y, length] = [(x0 + x1) / 2, (y0 + y1) / 2, Math.hypot(x1 - x0, y1 - y0)];
    const [middle, ahead] = [
      stage.toScreen(x, y),
      stage.toScreen(x + (y0 - y1) / length, y + (x1 - x0) / length),
    ];
    const posts = points.map((it) => stage.toScreen(...it)).filter(Boolean);
    const size = stage.labelSize * 0.45 + pen.width;
    const stretch = middle && ahead && (size * 1.6) / Math.hypot(ahead[0] - middle[0], ahead[1] - middle[1]);
    const tip = stretch && middle.map((at, axis) => at + (ahead[axis] - at) * stretch);
    return [
      ...stroke(stage.outline(points), pen),
      ...posts.map((post) => spot(post, size * 0.55, pen.color)),
      tip && arrowHead(middle, tip, size, pen.color),
      posts[0] &&
        stage.label(
          id,
          posts.reduce((a, b) => (a[1] <= b[1] ? a : b)),
          1.2,
        ),
    ];
  },
  polygon: (stage, { points }, pen, id) => zone(stage, points, pen, id),
  circle: (stage, shape, pen, id) =>
    zone(stage, circlePoints(shape.center_x, shape.center_y, shape.radius_cm), pen, id),
  marker(stage, { x, y, label }, pen) {
    const at = stage.toScreen(x, y);
    return at ? [spot(at, stage.labelSize * 0.42, pen.color), label && stage.label(label, at, 1.2)] : [];
  },
  text(stage, { x, y, text }, pen) {
    const at = stage.toScreen(x, y);
    if (!at) return [];
    const words = stage.label(text, at);
    // Lightened, because black would vanish into the dark edge.
    words.style.fill = `color-mix(in srgb, ${pen.color} 55%, white)`;
    return [words];
  },
};
