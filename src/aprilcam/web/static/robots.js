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
  history = [];

  constructor(name, color) {
    this.name = name;
    this.ring = svg(
      "g",
      {},
      svg("circle", { r: 20, class: "casing", "stroke-width": 4.5 }),
      svg("circle", { r: 20, stroke: color, "stroke-width": 2.5 }),
      svg("circle", { r: 2.5, fill: color, class: "casing" }),
      svg("path", { d: "M31 0 19.5 7.5Q22 0 19.5-7.5Z", fill: color, class: "casing" }),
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

  see(pose, stamp, now) {
    if (this.lost) this.history = []; // Where it went while unseen is not known.
    const onTrail = Math.floor(now / TRAIL_STEP_MS) !== Math.floor(this.seenAt / TRAIL_STEP_MS);
    Object.assign(this, { pose, seenAt: now, lost: false });
    this.history.push({ ...pose, stamp, onTrail, at: now });
    while (now - this.history[0].at > TRAIL_MS) this.history.shift();
  }

  draw(stage, { stamp, withTrail, crowded }) {
    const until = this.history.slice(0, this.history.findLastIndex((pose) => pose.stamp <= stamp) + 1);
    const shown = until.at(-1) ?? this.pose;
    const { x, y, yaw_rad: yaw } = shown;
    const [at, ahead] = [stage.toScreen(x, y), stage.toScreen(x + Math.cos(yaw), y + Math.sin(yaw))];
    this.mark.setAttribute("display", at && ahead ? "inline" : "none");
    if (at && ahead) {
      const degrees = (Math.atan2(ahead[1] - at[1], ahead[0] - at[0]) * 180) / Math.PI;
      const scale = Math.max(stage.width, stage.height, 440) / (crowded ? 1800 : 600);
      const clearance = scale * 29 + stage.labelSize * 0.6;
      this.mark.setAttribute("transform", `translate(${at[0].toFixed(1)} ${at[1].toFixed(1)})`);
      this.ring.setAttribute("transform", `rotate(${degrees.toFixed(1)}) scale(${scale})`);
      this.title.setAttribute("y", at[1] < clearance + stage.labelSize ? clearance : -clearance);
      setText(this.title, crowded ? "" : tagTitle(this.name) + (this.lost ? " (lost)" : ""));
    }
    this.mark.classList.toggle("lost", this.lost);
    const trail = until.filter((pose) => pose.onTrail).slice(crowded ? -CROWDED_TRAIL_POINTS : 0);
    const points = withTrail && !this.lost ? [...trail, shown].map((it) => [it.x, it.y]) : [];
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

  see({ robots: poses, timestamp }) {
    const [now, known] = [performance.now(), this.#robots.size];
    const newcomers = poses.map((pose) => pose.name).filter((name) => !this.#robots.has(name));
    for (const name of newcomers.sort(inOrder)) {
      if (!this.#colors.has(name)) this.#colors.set(name, COLORS[this.#colors.size % COLORS.length]);
      this.#robots.set(name, new Robot(name, this.#colors.get(name)));
    }
    for (const pose of poses) this.#robots.get(pose.name).see(pose, timestamp, now);
    if (this.#robots.size !== known) this.#arrange();
  }

  clear() {
    this.#robots.clear();
    this.#arrange();
  }

  // Each robot as it was at `stamp`.
  draw(stage, stamp, withTrail) {
    const crowded = this.#robots.size > CROWD;
    for (const robot of this.#robots.values()) robot.draw(stage, { stamp, withTrail, crowded });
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
