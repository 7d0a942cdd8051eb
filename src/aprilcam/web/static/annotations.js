// What agents and people have drawn, and the switches for its layers.

import { byId, dot, html, rebuild, setPressed, svg } from "./dom.js";
import { inOrder } from "./names.js";
import { circlePoints } from "./scenery.js";

// Line widths are pixels on a picture about this wide; a projector's grow with it.
const NOMINAL_WIDTH_PX = 800;

export function drawAnnotations(stage, annotations) {
  const nodes = annotations.map(({ layer, id, shape, style }) => {
    const pen = {
      color: style.color,
      width: (style.line_width ?? 2) * Math.max(1, stage.width / NOMINAL_WIDTH_PX),
    };
    const parts = SHAPES[shape.type](stage, shape, pen, id);
    return svg("g", { class: "drawing", "data-layer": layer, "data-id": id }, ...parts);
  });
  byId("drawings").replaceChildren(...nodes);
}

function stroke(d, { color, width }, fill = {}) {
  return [
    svg("path", { d, class: "reach" }),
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
  path(stage, { points }, pen) {
    const [start, before, end] = [points[0], points.at(-2), points.at(-1)].map(
      (it) => it && stage.toScreen(...it),
    );
    const size = stage.labelSize * 0.45 + pen.width;
    return [
      ...stroke(stage.outline(points), pen),
      start && spot(start, size * 0.55, pen.color),
      before && end && arrowHead(before, end, size, pen.color),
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

export const layerKey = (layer) => `layer:${layer}`;

// `hidden` is the set of keys switched off: "trails", "grid" and those from layerKey.
export function showLayerSwitches(annotations, hidden, onChange) {
  const colors = new Map(annotations.map(({ layer, style }) => [layer, style.color]));
  const layers = [...colors.keys()].sort(inOrder).map((layer) => [layerKey(layer), layer, colors.get(layer)]);
  rebuild(byId("layers"), [["trails", "Trails"], ["grid", "Grid"], ...layers], (switches) =>
    switches.map(([key, title, color]) => {
      const button = html("button", { title: "Show or hide" }, color && dot(color), title);
      setPressed(button, !hidden.has(key));
      button.onclick = () => {
        if (!hidden.delete(key)) hidden.add(key);
        setPressed(button, !hidden.has(key));
        onChange();
      };
      return button;
    }),
  );
}
