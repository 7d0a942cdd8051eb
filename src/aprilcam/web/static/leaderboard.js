// A race's standings, large enough for the back of a classroom, and their splits.

import { byId, dot, html, rebuild, sentence, setText, tableRow } from "./dom.js";
import { counted, stopwatch } from "./names.js";
import { colorOf, titleOf } from "./roster.js";

const gateTitle = (name) => name.slice(name.indexOf("/") + 1);

function progress(race, standing) {
  const parts = [];
  if (standing.finished) parts.push("Finished");
  else if (!race.running) parts.push("Did not finish");
  else {
    if (race.laps > 1) parts.push(`Lap ${standing.laps + 1} of ${race.laps}`);
    if (standing.next_gate) parts.push(`next ${gateTitle(standing.next_gate)}`);
  }
  if (race.laps > 1 && standing.best_lap_s) parts.push(`best lap ${stopwatch(standing.best_lap_s)}`);
  if (standing.penalties) parts.push(`${standing.penalty_s} s penalty`);
  return sentence(parts.join(", "));
}

function timeOf(race, standing, now) {
  if (standing.finished) return stopwatch(standing.time_s);
  return race.running ? stopwatch(now - standing.started_at + standing.penalty_s, 1) : "–";
}

function splitRows({ standings }) {
  const [furthest] = standings.map((it) => it.splits).sort((a, b) => b.length - a.length);
  const title = ({ gate, lap }) => `${gateTitle(gate)}, lap ${lap}`;
  const timeAt = (index) => (it) => (it.splits[index] ? stopwatch(it.splits[index].time_s) : "");
  return [
    tableRow("th", ["Gate", ...standings.map((it) => titleOf(it.robot))]),
    ...(furthest ?? []).map((split, index) =>
      tableRow("td", [title(split), ...standings.map(timeAt(index))]),
    ),
  ];
}

export function showLeaderboard(race, now) {
  const { standings } = race;
  const state = race.running ? "Running" : sentence(race.outcome ?? "ended");
  const waiting =
    race.running && !standings.length ? ` Each robot's clock starts at ${gateTitle(race.gates[0])}.` : "";
  setText(byId("race-title"), race.name || `Race ${race.number}`);
  setText(byId("race-state"), `${state}, ${counted(race.laps, "lap")}.${waiting}`);
  const content = [race, standings.map((it) => titleOf(it.robot))];
  rebuild(byId("standings"), content, () =>
    standings.map((it) =>
      html(
        "li",
        { "data-name": it.robot, class: it.finished ? "finished" : "" },
        html("b", {}, String(it.rank)),
        dot(colorOf(it.robot)),
        html("span", { class: "words" }, titleOf(it.robot), html("small", {}, progress(race, it))),
        html("output", { "aria-live": "off" }),
      ),
    ),
  );
  standings.forEach((it, index) =>
    setText(byId("standings").children[index].lastChild, timeOf(race, it, now)),
  );
  byId("splits-part").hidden = !standings.length;
  rebuild(byId("splits"), content, () => splitRows(race));
}
