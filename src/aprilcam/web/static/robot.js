// One robot: its mark and trail on the picture, and its rows in the table.

import { dot, html, icon, setText, svg } from "./dom.js";
import { centimetres, degrees } from "./names.js";
import { colorOf, titleOf } from "./roster.js";

const TRAIL_MS = 6000;
const TRAIL_STEP_MS = 100;
const TRAIL_OPACITIES = [0.4, 0.7, 1];
const CROWDED_TRAIL_POINTS = 15;

export class Robot {
  history = [];
  at = null; // On the screen.
  mayBeOffCm = 0; // How far off it may be for want of its tag's height.

  constructor(name) {
    this.name = name;
    const color = colorOf(name);
    this.ring = svg(
      "g",
      {},
      svg("circle", { r: 20, class: "casing", "stroke-width": 4.5 }),
      svg("circle", { r: 20, stroke: color, "stroke-width": 2.5, class: "rim" }),
      svg("circle", { r: 2.5, fill: color, class: "casing" }),
      svg("path", { d: "M31 0 19.5 7.5Q22 0 19.5-7.5Z", fill: color, class: "casing" }),
    );
    this.title = svg("text");
    this.mark = svg("g", { class: "robot" }, this.ring, this.title);
    this.trailParts = TRAIL_OPACITIES.map((it) =>
      svg("path", { class: "trail", stroke: color, "stroke-opacity": it }),
    );

    this.compass = icon("arrow");
    this.values = [0, 1, 2, 3, 4].map(() => html("span"));
    const [title, x, y, facing, speed] = this.values;
    this.picker = html("button", { class: "name" }, dot(color), title);
    const cells = [[this.picker], [x], [y], [this.compass, facing], [speed]];
    this.note = html("td", { colspan: cells.length, class: "note" });
    this.rows = html(
      "tbody",
      {},
      html("tr", {}, ...cells.map((cell) => html("td", {}, ...cell))),
      html("tr", {}, this.note),
    );
    this.rows.style.setProperty("--tone", color);
  }

  see(pose, stamp, now) {
    if (this.lost) this.history = []; // Where it went while unseen is not known.
    if (this.pose?.name !== pose.name)
      this.name = this.mark.dataset.name = this.rows.dataset.name = pose.name;
    const onTrail = Math.floor(now / TRAIL_STEP_MS) !== Math.floor(this.seenAt / TRAIL_STEP_MS);
    Object.assign(this, { pose, seenAt: now, lost: false });
    this.history.push({ ...pose, stamp, onTrail, at: now });
    while (now - this.history[0].at > TRAIL_MS) this.history.shift();
  }

  get caption() {
    const height = this.pose.z === undefined ? "" : ` ↑${Math.round(this.pose.z)} cm`;
    const doubt = this.mayBeOffCm ? ` ±${Math.ceil(this.mayBeOffCm)} cm?` : "";
    return titleOf(this.name) + (this.lost ? " (lost)" : height + doubt);
  }

  draw(stage, { stamp, withTrail, crowded, scale }) {
    const until = this.history.slice(0, this.history.findLastIndex((pose) => pose.stamp <= stamp) + 1);
    const shown = until.at(-1) ?? this.pose;
    const { x, y, yaw_rad: yaw } = shown;
    const [at, ahead] = [stage.toScreen(x, y), stage.toScreen(x + Math.cos(yaw), y + Math.sin(yaw))];
    this.at = ahead && at;
    this.mark.setAttribute("display", this.at ? "inline" : "none");
    if (this.at) {
      const turn = (Math.atan2(ahead[1] - at[1], ahead[0] - at[0]) * 180) / Math.PI;
      this.mark.setAttribute("transform", `translate(${at[0].toFixed(1)} ${at[1].toFixed(1)})`);
      this.ring.setAttribute("transform", `rotate(${turn.toFixed(1)}) scale(${scale})`);
    }
    this.mark.classList.toggle("lost", this.lost);
    this.mark.classList.toggle("doubtful", this.mayBeOffCm > 0);
    const trail = until.filter((pose) => pose.onTrail).slice(crowded ? -CROWDED_TRAIL_POINTS : 0);
    const points = withTrail && !this.lost ? [...trail, shown].map((it) => [it.x, it.y]) : [];
    const length = Math.ceil(points.length / this.trailParts.length);
    this.trailParts.forEach((part, index) => {
      part.setAttribute("d", stage.outline(points.slice(index * length, (index + 1) * length + 1), false, 1));
    });
  }

  fillRows() {
    const { x, y, z, yaw_rad: yaw, roll_rad: roll, pitch_rad: pitch, speed } = this.pose;
    const texts = [
      titleOf(this.name),
      centimetres(x),
      centimetres(y),
      degrees(yaw),
      this.lost ? "lost" : centimetres(speed),
    ];
    texts.forEach((text, index) => setText(this.values[index], text));
    const offPlane =
      z === undefined ? "" : `Height ${centimetres(z)} cm, roll ${degrees(roll)}, pitch ${degrees(pitch)}`;
    setText(
      this.note,
      this.mayBeOffCm ? `Height unknown: it may be ${Math.ceil(this.mayBeOffCm)} cm off.` : offPlane,
    );
    this.compass.style.rotate = `${-yaw}rad`;
    this.rows.classList.toggle("lost", this.lost);
    this.rows.classList.toggle("doubtful", this.mayBeOffCm > 0);
  }
}
