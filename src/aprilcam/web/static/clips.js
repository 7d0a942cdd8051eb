// The saved clips, and their player.

import { byId, dot, html, icon, orElse, rebuild, sentence } from "./dom.js";
import { call, request } from "./gateway.js";
import { dateAndTime, tagTitle } from "./names.js";
import { onClick } from "./prompts.js";

const TONES = {
  good: [
    "waypoint_reached",
    "path_completed",
    "camera_connected",
    "calibration_changed",
    "lap_completed",
    "race_finished",
  ],
  info: ["zone_entered", "zone_left", "gate_crossed", "drive_started", "drive_ended", "clip_exported"],
  warn: ["tag_lost", "path_departed", "near_miss", "calibration_stale", "race_penalty"],
  bad: ["stall", "collision", "camera_lost", "camera_frozen", "take_interrupted"],
};
const CLIP_SECONDS = 10;
const LEAD_IN_S = 1.5;

const fileName = (path) => path.split("/").at(-1);

export const roundButton = (symbol, title, action) =>
  onClick(html("button", { class: `round ${symbol}`, "aria-label": title, title }, icon(symbol)), action);

export function eventRow(type, time, words, button) {
  const tone = Object.keys(TONES).find((it) => TONES[it].includes(type)) ?? "";
  const text = html("span", { class: "words" }, ...words);
  return html("li", { "data-tone": tone }, time && html("time", {}, time), dot(), text, button);
}

async function play(clip, startS = 0) {
  // A video element cannot send a token, so the file is fetched whole; clips are a few megabytes.
  const file = await (await request(`clips/${encodeURIComponent(clip.clip)}`)).blob();
  const video = byId("video");
  const playFrom = (seconds) => {
    video.currentTime = Math.max(0, seconds - LEAD_IN_S);
    video.play().catch(() => {}); // Where a browser refuses to start, the controls do it.
  };
  URL.revokeObjectURL(video.src);
  video.src = URL.createObjectURL(file);
  Object.assign(byId("download"), { href: video.src, download: clip.clip });
  byId("player-title").textContent = `${clip.camera} · ${dateAndTime(clip.started_at)}`;
  byId("chapters").replaceChildren(
    ...clip.chapters.map((it) =>
      eventRow(
        it.kind,
        `${it.t_s.toFixed(1)} s`,
        [tagTitle(it.label)],
        roundButton("play", "Play", () => playFrom(it.t_s)),
      ),
    ),
  );
  byId("player").showModal();
  playFrom(startS);
}

export class Clips {
  #clips = [];

  constructor(currentCamera, onLoad) {
    Object.assign(this, { currentCamera, onLoad });
    byId("player").onclose = () => byId("video").pause();
    onClick(byId("save-clip"), () => this.save());
  }

  // The latest seconds, or those around an event.
  async save(event) {
    const around = event?.timestamp;
    const { path } = await call("export_clip", {
      seconds: CLIP_SECONDS,
      camera: this.currentCamera(),
      around,
    });
    await this.load();
    const clip = this.#clips.find((it) => it.clip === fileName(path));
    if (!clip) throw new Error(`The clip is saved as ${path} on the computer that runs AprilCam.`);
    await play(clip, event ? around - clip.started_at : 0);
  }

  async load() {
    let whenEmpty = "No clips yet.";
    try {
      this.#clips = await (await request("api/clips")).json();
    } catch (error) {
      [this.#clips, whenEmpty] = [[], sentence(error.message)];
    }
    const row = (clip) => {
      const about = html(
        "small",
        {},
        `${dateAndTime(clip.started_at)}, ${clip.camera}, ${Math.round(clip.duration_s)} s`,
      );
      return eventRow(
        "clip_exported",
        "",
        [tagTitle(clip.label), about],
        roundButton("play", "Play", () => play(clip)),
      );
    };
    rebuild(byId("clips"), [this.#clips.map((it) => it.clip), whenEmpty], () =>
      orElse(this.#clips.map(row), whenEmpty),
    );
    this.onLoad();
  }

  // What plays the event, where a saved clip holds it.
  playerOf(event) {
    for (const clip of this.#clips) {
      if (event.type === "clip_exported" && fileName(event.payload.path) === clip.clip)
        return () => play(clip);
      const chapter = clip.chapters.find((it) => it.seq === event.seq);
      if (chapter) return () => play(clip, chapter.t_s);
    }
    return null;
  }
}
