// The robots that the pose feed has shown lately, and picking some out by a tap or a search.

import { byId, setPressed, setText } from "./dom.js";
import { distance } from "./gestures.js";
import { inOrder, tagTitle } from "./names.js";
import { Robot } from "./robot.js";
import { keyOf, tagsOf, titleOf } from "./roster.js";

const LOST_AFTER_MS = 700;
const FORGOTTEN_AFTER_MS = 30_000;
// With more robots than this, marks are small and trails short.
const CROWD = 24;
const SEARCH_FROM = 8;
const RING_PX = 20;

const overlap = (a, b) => Math.abs(a.x - b.x) < a.half + b.half && Math.abs(a.y - b.y) < a.height;

export class Robots {
  #robots = new Map();
  #picked = null;
  #scale = 1;

  constructor(onPick) {
    this.onPick = onPick;
    byId("robot-search").oninput = () => this.#pick(null);
  }

  get all() {
    return [...this.#robots.values()].sort((a, b) => inOrder(keyOf(a.name), keyOf(b.name)));
  }

  get picked() {
    return this.#robots.get(this.#picked);
  }

  see({ robots: poses, timestamp }) {
    const [now, known] = [performance.now(), this.#robots.size];
    for (const pose of poses) {
      const key = keyOf(pose.name);
      if (!this.#robots.has(key)) {
        this.#robots.set(key, new Robot(pose.name));
        this.#robots.get(key).rows.onclick = () => this.#pick(key);
      }
      this.#robots.get(key).see(pose, timestamp, now);
    }
    if (this.#robots.size !== known) this.#arrange();
  }

  setMayBeOff(centimetresByName) {
    const byKey = new Map(Object.entries(centimetresByName).map(([name, cm]) => [keyOf(name), cm]));
    for (const [key, robot] of this.#robots) robot.mayBeOffCm = byKey.get(key) ?? 0;
  }

  // After the roster has changed. A new name's poses may have come before it.
  dropDoubles() {
    for (const [key, robot] of this.#robots) if (keyOf(robot.name) !== key) this.#robots.delete(key);
    this.#arrange();
  }

  clear() {
    this.#robots.clear();
    this.#arrange();
  }

  tap(at, { reach }) {
    const away = ([, robot]) => (robot.at ? distance(robot.at, at) : Infinity);
    const [nearest] = [...this.#robots].sort((a, b) => away(a) - away(b));
    this.#pick(nearest && away(nearest) < RING_PX * this.#scale + reach ? nearest[0] : null);
    // Only the list scrolls: on a phone, the picture must stay in view.
    if (this.picked)
      byId("robot-list").scrollTop = this.picked.rows.offsetTop - this.picked.rows.offsetHeight;
  }

  // Each robot as it was at `stamp`.
  draw(stage, stamp, withTrail) {
    const crowded = this.#robots.size > CROWD;
    this.#scale = (Math.max(stage.span, 440) * (crowded ? Math.min(stage.zoom, 3) / 3 : 1)) / 600;
    for (const robot of this.#robots.values())
      robot.draw(stage, { stamp, withTrail, crowded, scale: this.#scale });
    this.#placeNames(stage, this.#scale * 29 + stage.labelSize * 0.6);
  }

  // Called a few times a second, which is as fast as numbers can be read. Gives whether any robot is lost.
  updateTable(textWhenEmpty) {
    const [now, known] = [performance.now(), this.#robots.size];
    for (const [key, robot] of this.#robots) {
      robot.lost = now - robot.seenAt > LOST_AFTER_MS;
      robot.fillRows();
      if (now - robot.seenAt > FORGOTTEN_AFTER_MS) this.#robots.delete(key);
    }
    const total = this.#robots.size;
    if (total !== known) this.#arrange();
    const listed = this.#markChosen();
    const lost = [...this.#robots.values()].filter((robot) => robot.lost).length;
    setText(byId("robot-count"), total ? `${total - lost} in view${lost ? `, ${lost} lost` : ""}` : "");
    setText(byId("no-robots"), total ? "No robot has that name." : textWhenEmpty);
    byId("no-robots").hidden = listed > 0;
    byId("robot-table").hidden = listed === 0;
    byId("robot-search").hidden = total < SEARCH_FROM && !byId("robot-search").value;
    byId("edit-robot").hidden = !this.picked;
    return lost > 0;
  }

  #pick(key) {
    this.#picked = key === this.#picked ? null : key;
    this.onPick();
  }

  // Gives how many robots the search leaves in the table. A number means that tag, and no other.
  #markChosen() {
    const words = byId("robot-search").value.toLowerCase().split(/\s+/).filter(Boolean);
    let listed = 0;
    for (const robot of this.#robots.values()) {
      const text = [titleOf(robot.name), robot.name, ...tagsOf(robot.name).map(tagTitle)]
        .join(" ")
        .toLowerCase();
      const matches = words.every((it) => (/^\d+$/.test(it) ? text.split(/\D+/) : text).includes(it));
      robot.chosen = this.picked ? robot === this.picked : words.length > 0 && matches;
      robot.rows.hidden = !matches;
      listed += matches;
      for (const node of [robot.mark, robot.rows, ...robot.trailParts])
        node.classList.toggle("chosen", robot.chosen);
      setPressed(robot.picker, robot === this.picked);
    }
    byId("overlay").classList.toggle("choosing", Boolean(this.picked) || words.length > 0);
    return listed;
  }

  // Above the ring or else below it, where no other name is. Names on show keep their turn, so few blink.
  #placeNames(stage, clearance) {
    const turn = (robot) => (robot.chosen ? 0 : robot.title.textContent ? 1 : 2);
    const placed = [];
    for (const robot of [...this.#robots.values()].filter((it) => it.at).sort((a, b) => turn(a) - turn(b))) {
      const [[x, y], caption, height] = [robot.at, robot.caption, stage.labelSize * 1.15];
      const half = caption.length * stage.labelSize * 0.3;
      const box = [-clearance, clearance]
        .map((offset) => ({
          x: Math.max(half, Math.min(x, stage.width - half)),
          y: y + offset,
          half,
          height,
        }))
        .find(
          (it) =>
            it.y > height / 2 &&
            it.y < stage.height - height / 2 &&
            !placed.some((other) => overlap(it, other)),
        );
      setText(robot.title, box ? caption : "");
      if (!box) continue;
      placed.push(box);
      robot.title.setAttribute("x", (box.x - x).toFixed(1));
      robot.title.setAttribute("y", (box.y - y).toFixed(1));
    }
  }

  #arrange() {
    const robots = this.all;
    byId("robot-table").replaceChildren(byId("robot-table").tHead, ...robots.map((robot) => robot.rows));
    byId("robot-marks").replaceChildren(...robots.map((robot) => robot.mark));
    byId("trails").replaceChildren(...robots.flatMap((robot) => robot.trailParts));
  }
}
