// The record button, and the list of takes.

import { roundButton } from "./clips.js";
import { byId, html, listRow, orElse, rebuild, setText, showOutcome } from "./dom.js";
import { call } from "./gateway.js";
import { counted, dateAndTime, stopwatch } from "./names.js";
import { onClick, onSubmit, toast } from "./prompts.js";
import { TakePlayer } from "./take_player.js";

const TONES = { recording: "bad", complete: "good", interrupted: "warn" };

export class Takes {
  #takes = [];
  #loadedAt = 0;
  #lastEvent = null;

  constructor(playfields, onSaved) {
    this.player = new TakePlayer(playfields);
    onClick(byId("record"), async () => {
      if (!this.#recording) return this.#askForName();
      const take = await call("stop_recording");
      await this.load();
      onSaved();
      toast([`Saved “${take.name}”.`, ...take.problems].join(" "));
    });
    const start = async () => {
      await call("start_recording", {
        name: byId("take-name").value.trim(),
        pictures: byId("take-pictures").checked,
      });
      byId("new-take").close();
      await this.load();
    };
    onSubmit(byId("take-form"), start, (message) => showOutcome(byId("take-problem"), "bad", message));
  }

  get #recording() {
    return this.#takes.find((take) => take.state === "recording");
  }

  // Anybody may start or stop a take; the journal says when.
  notice(events) {
    const latest = events.findLast((event) => event.type.startsWith("take_"))?.seq ?? this.#lastEvent ?? 0;
    if (latest !== this.#lastEvent) this.load();
    this.#lastEvent = latest;
  }

  async load() {
    let whenEmpty = "No takes yet. Press Record to make one.";
    try {
      [this.#takes, this.#loadedAt] = [await call("list_takes"), performance.now()];
    } catch (error) {
      [this.#takes, whenEmpty, this.#lastEvent] = [[], error.message, null];
    }
    rebuild(byId("takes"), [this.#takes, whenEmpty], () =>
      orElse(
        this.#takes.map((it) => this.#row(it)),
        whenEmpty,
      ),
    );
    this.tick();
  }

  tick() {
    const take = this.#recording;
    const seconds = take && take.duration_s + (performance.now() - this.#loadedAt) / 1000;
    byId("record").classList.toggle("recording", Boolean(take));
    setText(byId("record-text"), take ? `Stop ${stopwatch(seconds, 0)}` : "Record");
  }

  #askForName() {
    let number = this.#takes.length + 1;
    while (this.#takes.some((take) => take.name === `take-${number}`)) number++;
    byId("take-name").value = `take-${number}`;
    showOutcome(byId("take-problem"), "", "");
    byId("new-take").showModal();
    byId("take-name").select();
  }

  #row(take) {
    if (take.state === "recording") return listRow(TONES.recording, take.name, "Being recorded.");
    const facts = [
      dateAndTime(take.started_at),
      stopwatch(take.duration_s, 0),
      counted(take.robots.length, "robot"),
      `${(take.size_bytes / 1e6).toFixed(1)} MB${take.state === "interrupted" ? ", interrupted" : ""}`,
    ];
    const row = listRow(
      TONES[take.state],
      take.name,
      facts.join(", "),
      roundButton("play", `Play ${take.name}`, () => this.player.open(take)),
    );
    row
      .querySelector(".words")
      .append(...take.problems.map((it) => html("small", { class: "toned", "data-tone": "warn" }, it)));
    return row;
  }
}
