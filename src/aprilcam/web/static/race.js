// The race card: setting a race up from the gates that are drawn, earlier races, and the course as a file.

import { byId, fillSelect, html, numberIn, orElse, rebuild, saveFile } from "./dom.js";
import { call, download } from "./gateway.js";
import { showLeaderboard } from "./leaderboard.js";
import { counted, dateAndTime } from "./names.js";
import { ask, onClick, onSubmit, toast, whileBusy } from "./prompts.js";

const fullName = ({ layer, id }) => `${layer}/${id}`;

export class RaceCard {
  #playfield = null;
  #drawn = { gates: [], zones: [] };
  #order = null; // The gates' full names, once the user has chosen; until then all, as drawn.
  #penalised = new Set();
  #latest = null;
  #earlier = null;
  #now = 0;

  constructor() {
    onSubmit(byId("race-form"), () => this.#start());
    onClick(byId("stop-race"), () => call("stop_race", { playfield: this.#playfield }));
    onClick(byId("race-csv"), () =>
      download(`api/races/${this.#shown.number}.csv`, `race-${this.#shown.number}.csv`),
    );
    byId("race-choice").onchange = ({ target }) =>
      whileBusy(target, () => this.#choose(Number(target.value)));
    byId("add-gate").onchange = ({ target }) => {
      this.#order = [...this.#gates, target.value];
      target.value = "";
      this.#showForm();
    };
    onClick(byId("save-course"), async () => {
      const course = await call("get_course", { playfield: this.#playfield });
      saveFile(new Blob([JSON.stringify(course, null, 1)]), `${this.#playfield}-course.json`);
    });
    byId("load-course").onclick = () => byId("course-file").click();
    byId("course-file").onchange = () => whileBusy(byId("load-course"), () => this.#loadCourse());
    this.setRace(null);
  }

  get #shown() {
    return this.#earlier ?? this.#latest;
  }

  get #gates() {
    const drawn = this.#drawn.gates.map(fullName);
    return this.#order?.filter((name) => drawn.includes(name)) ?? drawn;
  }

  setDrawings(playfield, annotations) {
    if (playfield !== this.#playfield)
      [this.#playfield, this.#order, this.#earlier] = [playfield, null, null];
    const ofType = (...types) => annotations.filter((it) => types.includes(it.shape.type));
    this.#drawn = { gates: ofType("gate"), zones: ofType("polygon", "circle") };
    this.#showForm();
  }

  setRace(race) {
    if (race?.number !== this.#latest?.number || race?.running !== this.#latest?.running) {
      this.#earlier = null;
      byId("race-setup").open = !race;
      if (race) this.#listRaces(race.number).catch((error) => toast(error.message));
    }
    this.#latest = race;
    byId("race-setup").hidden = Boolean(race?.running);
    byId("stop-race").hidden = !race?.running;
    this.tick(this.#now);
  }

  // `now` is on the daemon's clock.
  tick(now) {
    this.#now = now;
    byId("race-results").hidden = !this.#shown;
    byId("no-race").hidden = Boolean(this.#shown);
    if (this.#shown) showLeaderboard(this.#shown, now);
  }

  async #listRaces(chosen) {
    const races = (await call("list_races")).filter((race) => race.playfield === this.#playfield);
    const title = (race) => `${race.name || `Race ${race.number}`}, ${dateAndTime(race.started_at)}`;
    fillSelect(
      byId("race-choice"),
      races.map((race) => [String(race.number), title(race)]),
    );
    byId("race-choice").value = chosen;
  }

  async #choose(number) {
    this.#earlier = number === this.#latest?.number ? null : await call("get_race", { number });
    this.tick(this.#now);
  }

  async #start() {
    if (!this.#gates.length)
      throw new Error("A race needs a gate. Press Gate, and draw one across the track.");
    const race = await call("start_race", {
      playfield: this.#playfield,
      name: byId("race-name").value.trim(),
      gates: this.#gates,
      laps: numberIn("race-laps"),
      penalty_zones: this.#drawn.zones.map(fullName).filter((name) => this.#penalised.has(name)),
      penalty_s: numberIn("race-penalty"),
    });
    this.setRace(race);
  }

  async #loadCourse() {
    const [file] = byId("course-file").files;
    const text = await file.text();
    byId("course-file").value = "";
    let course;
    try {
      course = JSON.parse(text);
    } catch {
      throw new Error(`${file.name} is not a course file.`);
    }
    if (!(await ask(`Load ${file.name}? Its drawings replace any of the same names.`, "Load it"))) return;
    toast(
      `Loaded ${counted(await call("load_course", { playfield: this.#playfield, document: course }), "drawing")}.`,
    );
  }

  #showForm() {
    const { gates, zones } = this.#drawn;
    const idOf = new Map(gates.map((it) => [fullName(it), it.id]));
    const chip = (name, index) => {
      const button = html(
        "button",
        { type: "button", class: "small", title: "Leave out" },
        `${index + 1}. ${idOf.get(name)} ×`,
      );
      button.onclick = () => {
        this.#order = this.#gates.toSpliced(index, 1);
        this.#showForm();
      };
      return html("li", {}, button);
    };
    const none = gates.length
      ? "Add the gates in order."
      : "None yet. Press Gate, and draw one across the track.";
    rebuild(byId("race-gates"), [this.#gates, none], () => orElse(this.#gates.map(chip), none));
    fillSelect(byId("add-gate"), [["", "Add a gate…"], ...idOf]);
    byId("add-gate").hidden = !gates.length;
    byId("race-penalties").hidden = !zones.length;
    rebuild(byId("race-zones"), zones.map(fullName), () => zones.map((zone) => this.#zoneSwitch(zone)));
  }

  #zoneSwitch(zone) {
    const box = Object.assign(html("input", { type: "checkbox" }), {
      checked: this.#penalised.has(fullName(zone)),
    });
    box.onchange = () => this.#penalised[box.checked ? "add" : "delete"](fullName(zone));
    return html("label", { class: "check" }, box, zone.id);
  }
}
