// Which drawing a place on the screen means.

import { distance } from "./gestures.js";
import { circlePoints } from "./scenery.js";

function distanceToSegment(at, from, to) {
  const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
  const along = ((at[0] - from[0]) * dx + (at[1] - from[1]) * dy) / (dx * dx + dy * dy) || 0;
  const share = Math.min(Math.max(along, 0), 1);
  return distance(at, [from[0] + share * dx, from[1] + share * dy]);
}

function pointsOf(shape) {
  if (shape.type === "circle") return circlePoints(shape.center_x, shape.center_y, shape.radius_cm);
  return shape.points ?? [[shape.x, shape.y]];
}

// `outline` is the stage's path data, so that lines are measured as the lens bends them.
function measure(stage, annotation, at) {
  const isZone = ["polygon", "circle"].includes(annotation.shape.type);
  const outline = stage.outline(pointsOf(annotation.shape), isZone);
  const corners = [...outline.matchAll(/[ML](\S+) ([^ML]+)/g)].map(([, x, y]) => [Number(x), Number(y)]);
  let [away, area, isInside] = [Infinity, 0, false];
  corners.forEach((from, index) => {
    const to = corners[index + 1] ?? from;
    away = Math.min(away, distanceToSegment(at, from, to));
    area += from[0] * to[1] - to[0] * from[1];
    const straddles = from[1] > at[1] !== to[1] > at[1];
    if (straddles && at[0] < from[0] + ((at[1] - from[1]) / (to[1] - from[1])) * (to[0] - from[0]))
      isInside = !isInside;
  });
  if (annotation.shape.type === "text" && corners.length) {
    const [[x, y]] = corners;
    const half = annotation.shape.text.length * stage.labelSize * 0.3;
    away = distanceToSegment(at, [x - half, y], [x + half, y]);
  }
  return { annotation, away, area: isZone && isInside ? Math.abs(area) : Infinity };
}

// The nearest line within `reach` pixels, else the smallest zone around the place, else null.
export function drawingAt(stage, annotations, at, reach) {
  const measured = annotations.map((annotation) => measure(stage, annotation, at));
  const least = (key, limit) =>
    measured.filter((it) => it[key] < limit).sort((a, b) => a[key] - b[key])[0]?.annotation;
  return least("away", reach) ?? least("area", Infinity) ?? null;
}
