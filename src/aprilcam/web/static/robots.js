// The robots that the pose feed has shown lately: their marks and trails on the picture, and their table.

import { byId, dot, html, icon, setText, svg } from "./dom.js";
import { centimetres, inOrder, tagTitle } from "./names.js";

const COLORS = [
  "#38bdf8",
  "#fb7185",
  "#a3e635",
  "#c084fc",
  "#fb923c",
  "#2dd4bf",
  "#facc15",
  "#f472b6",
  "#818cf8",
];
const LOST_AFTER_MS = 700;
const FORGOTTEN_AFTER_MS = 30_000;
const TRAIL_MS = 6000;
const TRAIL_STEP_MS = 100;
const TRAIL_OPACITIES = [0.4, 0.7, 1];
// With more robots than this, marks are small and unnamed, and trails short.
const CROWD = 24;
const CROWDED_TRAIL_POINTS = 15;

class Robot {
  trail = [];

  constructor(name, color) {
    this.name = name;
    this.ring = svg(
      "g",
      {},
      svg("circle", { r: 20, class: "casing", "stroke-width": 5.5 }),
      svg("circle", { r: 20, stroke: color, "stroke-width": 3 }),
      svg("circle", { r: 4, fill: color, class: "casing" }),
      svg("path", { d: "M33 0 19.5 8.5Q23 0 19.5-8.5Z", fill: color, class: "casing" }),
    );
    this.title = svg("text", {}, tagTitle(name));
    this.mark = svg("g", { class: "robot", "data-name": name }, this.ring, this.title);
    this.trailParts = TRAIL_OPACITIES.map((it) =>
      svg("path", { class: "trail", stroke: color, "stroke-opacity": it }),
    );
    this.compass = icon("arrow");
    this.values = [0, 1, 2, 3].map(() => html("span"));
    const [x, y, facing, speed] = this.values;
    const cells = [[dot(color), tagTitle(name)], [x], [y], [this.compass, facing], [speed]];
    this.row = html(
      "tr",
      { "data-name": name, title: name },
      ...cells.map((cell) => html("td", {}, ...cell)),
    );
    this.row.style.setProperty("--tone", color);
  }

  see(pose, now) {
    if (this.lost) this.trail = []; // Where it went while unseen is not known.
    Object.assign(this, { pose, seenAt: now, lost: false });
    if (!this.trail.length || now - this.trail.at(-1).at >= TRAIL_STEP_MS)
      this.trail.push({ ...pose, at: now });
    while (now - this.trail[0].at > TRAIL_MS) this.trail.shift();
  }

  draw(stage, { withTrail, crowded }) {
    const { x, y, yaw_rad: yaw } = this.pose;
    const [at, ahead] = [stage.toScreen(x, y), stage.toScreen(x + Math.cos(yaw), y + Math.sin(yaw))];
    this.mark.setAttribute("display", at && ahead ? "inline" : "none");
    if (at && ahead) {
      const degrees = (Math.atan2(ahead[1] - at[1], ahead[0] - at[0]) * 180) / Math.PI;
      const scale = stage.labelSize / (crowded ? 28 : 14);
      this.mark.setAttribute("transform", `translate(${at[0].toFixed(1)} ${at[1].toFixed(1)})`);
      this.ring.setAttribute("transform", `rotate(${degrees.toFixed(1)}) scale(${scale})`);
      this.title.setAttribute("y", stage.labelSize * (at[1] < stage.labelSize * 4.2 ? 3.3 : -3.3));
      setText(this.title, crowded ? "" : tagTitle(this.name) + (this.lost ? " (lost)" : ""));
    }
    this.mark.classList.toggle("lost", this.lost);
    const trail = crowded ? this.trail.slice(-CROWDED_TRAIL_POINTS) : this.trail;
    const points = withTrail && !this.lost ? [...trail, this.pose].map((it) => [it.x, it.y]) : [];
    const length = Math.ceil(points.length / this.trailParts.length);
    this.trailParts.forEach((part, index) => {
      part.setAttribute("d", stage.outline(points.slice(index * length, (index + 1) * length + 1), false, 1));
    });
  }

  fillRow() {
    const { x, y, yaw_rad: yaw, speed } = this.pose;
    const degrees = Math.round((yaw * 180) / Math.PI);
    const texts = [
      centimetres(x),
      centimetres(y),
      `${degrees}°`.replace("-", "−"),
      this.lost ? "lost" : centimetres(speed),
    ];
    texts.forEach((text, index) => setText(this.values[index], text));
    this.compass.style.rotate = `${-degrees}deg`;
    this.row.classList.toggle("lost", this.lost);
  }
}

export class Robots {
  #robots = new Map();
  #colors = new Map();

  see(poses) {
    const [now, known] = [performance.now(), this.#robots.size];
    for (const pose of poses) {
      if (!this.#colors.has(pose.name))
        this.#colors.set(pose.name, COLORS[this.#colors.size % COLORS.length]);
      if (!this.#robots.has(pose.name))
        this.#robots.set(pose.name, new Robot(pose.name, this.#colors.get(pose.name)));
      this.#robots.get(pose.name).see(pose, now);
    }
    if (this.#robots.size !== known) this.#arrange();
  }

  clear() {
    this.#robots.clear();
    this.#arrange();
  }

  draw(stage, withTrail) {
    const crowded = this.#robots.size > CROWD;
    for (const robot of this.#robots.values()) robot.draw(stage, { withTrail, crowded });
  }

  // Called a few times a second, which is as fast as numbers can be read. Gives whether any robot is lost.
  updateTable(textWhenEmpty) {
    const [now, known] = [performance.now(), this.#robots.size];
    for (const robot of this.#robots.values()) {
      robot.lost = now - robot.seenAt > LOST_AFTER_MS;
      robot.fillRow();
      if (now - robot.seenAt > FORGOTTEN_AFTER_MS) this.#robots.delete(robot.name);
    }
    const total = this.#robots.size;
    if (total !== known) this.#arrange();
    const lost = [...this.#robots.values()].filter((robot) => robot.lost).length;
    setText(byId("robot-count"), total ? `${total - lost} in view${lost ? `, ${lost} lost` : ""}` : "");
    setText(byId("no-robots"), textWhenEmpty);
    byId("no-robots").hidden = total > 0;
    byId("robot-table").hidden = total === 0;
    return lost > 0;
  }

  #arrange() {
    const robots = [...this.#robots.values()].sort((a, b) => inOrder(a.name, b.name));
    byId("robot-rows").replaceChildren(...robots.map((robot) => robot.row));
    byId("robot-marks").replaceChildren(...robots.map((robot) => robot.mark));
    byId("trails").replaceChildren(...robots.flatMap((robot) => robot.trailParts));
  }
}
