// A take's robots on a plan of the table, with a scrubber. Poses are fetched a window at a time.

import { byId, icon, setText, svg, tableRow } from "./dom.js";
import { call } from "./gateway.js";
import { centimetres, dateAndTime, stopwatch } from "./names.js";
import { toast } from "./prompts.js";
import { colorOf, titleOf } from "./roster.js";

const WINDOW_S = 10;
const TRAIL_S = 3;
const LOST_AFTER_S = 0.5;

export class TakePlayer {
  #take = null;
  #windows = new Map(); // By index: null while it is fetched, then each robot's poses.
  #half = [1, 1]; // Of the plan's width and height.
  #seconds = 0;
  #playedAt = null; // null while paused.

  constructor(playfields) {
    this.playfields = playfields;
    byId("take-play").onclick = () => this.#setPlaying(this.#playedAt === null);
    byId("scrubber").oninput = () => this.#seek(byId("scrubber").valueAsNumber);
    byId("take-player").onclose = () => this.#setPlaying(false);
  }

  open(take) {
    [this.#take, this.#windows, this.#half] = [take, new Map(), [1, 1]];
    setText(byId("take-title"), `${take.name} · ${dateAndTime(take.started_at)}`);
    setText(byId("take-path"), take.path);
    byId("scrubber").max = take.duration_s;
    byId("take-robots").replaceChildren(
      ...take.robots.map((it) =>
        tableRow("td", [
          titleOf(it.name),
          centimetres(it.distance_cm),
          centimetres(it.max_speed),
          String(it.gaps),
        ]),
      ),
    );
    byId("take-player").showModal();
    this.#seek(0);
    this.#setPlaying(true);
  }

  #setPlaying(playing) {
    if (playing && this.#seconds >= this.#take.duration_s) this.#seek(0);
    if (playing && this.#playedAt === null) requestAnimationFrame(() => this.#advance());
    this.#playedAt = playing ? performance.now() : null;
    byId("take-play").replaceChildren(icon(playing ? "pause" : "play"));
    byId("take-play").ariaLabel = playing ? "Pause" : "Play";
  }

  #advance() {
    if (this.#playedAt === null) return;
    const now = performance.now();
    const isLoaded = this.#windows.get(Math.floor(this.#seconds / WINDOW_S));
    if (isLoaded) this.#seek(Math.min(this.#seconds + (now - this.#playedAt) / 1000, this.#take.duration_s));
    this.#playedAt = now;
    if (this.#seconds >= this.#take.duration_s) this.#setPlaying(false);
    else requestAnimationFrame(() => this.#advance());
  }

  #seek(seconds) {
    byId("scrubber").value = this.#seconds = seconds;
    setText(byId("take-time"), `${stopwatch(seconds, 1)} / ${stopwatch(this.#take.duration_s, 1)}`);
    this.#fetchNext();
    this.#draw();
  }

  // One request at a time, so that dragging the scrubber through an hour asks for little.
  async #fetchNext() {
    const [windows, here] = [this.#windows, Math.floor(this.#seconds / WINDOW_S)];
    if ([...windows.values()].includes(null)) return;
    for (const index of windows.keys()) if (Math.abs(index - here) > 2) windows.delete(index);
    const index = [here, here + 1, here - 1].find(
      (it) => it >= 0 && it * WINDOW_S <= this.#take.duration_s && !windows.has(it),
    );
    if (index === undefined) return;
    windows.set(index, null);
    try {
      const found = await call("get_take_poses", {
        name: this.#take.name,
        start_s: index * WINDOW_S,
        seconds: WINDOW_S,
      });
      if (windows !== this.#windows) return;
      windows.set(index, this.#tracksOf(found));
      this.#seek(this.#seconds);
    } catch (error) {
      windows.delete(index);
      this.#setPlaying(false);
      toast(error.message);
    }
  }

  #tracksOf({ columns, robots }) {
    return Object.entries(robots).map(([name, { playfield, rows }]) => {
      const poses = rows.map((row) => Object.fromEntries(columns.map((column, at) => [column, row[at]])));
      const { width_cm: width = 0, height_cm: height = 0 } = this.playfields()[playfield] ?? {};
      this.#half = [
        Math.max(this.#half[0], width / 2, ...poses.map((it) => Math.abs(it.x_cm))),
        Math.max(this.#half[1], height / 2, ...poses.map((it) => Math.abs(it.y_cm))),
      ];
      return [name, poses];
    });
  }

  #draw() {
    const [[x, y], now] = [this.#half, this.#seconds];
    const unit = Math.max(x, y) / 40;
    const trails = new Map();
    for (const index of new Set([now - TRAIL_S, now].map((it) => Math.floor(it / WINDOW_S)))) {
      for (const [name, poses] of this.#windows.get(index) ?? []) {
        const recent = poses.filter((it) => it.t_s > now - TRAIL_S && it.t_s <= now);
        trails.set(name, [...(trails.get(name) ?? []), ...recent]);
      }
    }
    const seen = [...trails].filter(([, poses]) => now - poses.at(-1)?.t_s < LOST_AFTER_S);
    const margin = 5 * unit;
    byId("take-map").setAttribute(
      "viewBox",
      `${-x - margin} ${-y - margin} ${2 * (x + margin)} ${2 * (y + margin)}`,
    );
    byId("take-map").replaceChildren(
      svg("rect", { class: "table", x: -x, y: -y, width: 2 * x, height: 2 * y, "stroke-width": unit / 5 }),
      ...seen.map(([name, poses]) => mark(name, poses, unit)),
    );
  }
}

function mark(name, poses, unit) {
  const { x_cm: x, y_cm: y, yaw_rad: yaw } = poses.at(-1);
  // No line leads to the first pose after a gap.
  const d = poses.map((it, at) => `${at && !it.gap_s ? "L" : "M"}${it.x_cm} ${-it.y_cm}`).join("");
  const color = colorOf(name);
  return svg(
    "g",
    { "data-name": name },
    svg("path", { d, fill: "none", stroke: color, "stroke-width": unit / 3, opacity: 0.6 }),
    svg(
      "g",
      { transform: `translate(${x} ${-y}) scale(${unit / 10})` },
      svg("path", {
        d: "M18 0-11 12-5 0-11-12Z",
        fill: color,
        transform: `rotate(${(-yaw * 180) / Math.PI})`,
      }),
      svg("text", { y: -26, "font-size": 25 }, titleOf(name)),
    ),
  );
}
