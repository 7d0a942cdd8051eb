// The latest events and the saved clips, and the player for both.

import { byId, dot, html, icon, rebuild, sentence, setPressed, whileBusy } from "./dom.js";
import { call, request } from "./gateway.js";
import { clockTime, tagTitle } from "./names.js";

const TONES = {
  good: ["waypoint_reached", "path_completed", "camera_connected", "calibration_changed"],
  info: ["zone_entered", "zone_left", "drive_started", "drive_ended", "clip_exported"],
  warn: ["tag_lost", "path_departed", "near_miss", "calibration_stale"],
  bad: ["stall", "camera_lost", "camera_frozen"],
};
const CLIP_SECONDS = 10;
const LEAD_IN_S = 1.5;

const toneOf = (type) => Object.keys(TONES).find((tone) => TONES[tone].includes(type)) ?? "";
const clipTitle = (clip) =>
  new Date(clip.started_at * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "medium",
    hourCycle: "h23",
  });
const wording = ({ label, robot }) => (robot ? tagTitle(label) : sentence(tagTitle(label)));
const fileName = (path) => path.split("/").at(-1);

function row(type, time, words, onPlay) {
  const button =
    onPlay && html("button", { class: "play", "aria-label": "Play", title: "Play" }, icon("play"));
  if (button) button.onclick = () => whileBusy(button, onPlay);
  const text = html("span", { class: "words" }, ...words);
  return html("li", { "data-tone": toneOf(type) }, time && html("time", {}, time), dot(), text, button);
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
  byId("player-title").textContent = `${clip.camera} · ${clipTitle(clip)}`;
  byId("chapters").replaceChildren(
    ...clip.chapters.map((it) =>
      row(it.kind, `${it.t_s.toFixed(1)} s`, [tagTitle(it.label)], () => playFrom(it.t_s)),
    ),
  );
  byId("player").showModal();
  playFrom(startS);
}

export class Timeline {
  #events = [];
  #clips = [];
  #noClips = "No clips yet.";
  #lastExport = null;

  constructor(currentCamera) {
    byId("show-events").onclick = () => this.#showTab("events");
    byId("show-clips").onclick = () => {
      this.#showTab("clips");
      this.#loadClips();
    };
    byId("player").onclose = () => byId("video").pause();
    byId("save-clip").onclick = () =>
      whileBusy(byId("save-clip"), async () => {
        const { path } = await call("export_clip", { seconds: CLIP_SECONDS, camera: currentCamera() });
        await this.#loadClips();
        const clip = this.#clips.find((it) => it.clip === fileName(path));
        if (!clip) throw new Error(`The clip is saved as ${path} on the computer that runs AprilCam.`);
        await play(clip);
      });
    this.#show();
  }

  update(events) {
    this.#events = events.toReversed();
    const lastExport = this.#events.find((event) => event.type === "clip_exported")?.seq ?? 0;
    if (lastExport !== this.#lastExport) this.#loadClips();
    this.#lastExport = lastExport;
    this.#show();
  }

  #showTab(shown) {
    for (const tab of ["events", "clips"]) {
      byId(tab).hidden = tab !== shown;
      setPressed(byId(`show-${tab}`), tab === shown);
    }
  }

  async #loadClips() {
    try {
      this.#clips = await (await request("api/clips")).json();
      this.#noClips = "No clips yet.";
    } catch (error) {
      [this.#clips, this.#noClips] = [[], sentence(error.message)];
    }
    this.#show();
  }

  #playerOf(event) {
    for (const clip of this.#clips) {
      if (event.type === "clip_exported" && fileName(event.payload.path) === clip.clip)
        return () => play(clip);
      const chapter = clip.chapters.find((it) => it.seq === event.seq);
      if (chapter) return () => play(clip, chapter.t_s);
    }
    return null;
  }

  #show() {
    const orElse = (rows, text) => (rows.length ? rows : [html("li", { class: "empty" }, text)]);
    // Rows are kept, so that an event arriving under the pointer does not swallow a click.
    const list = byId("events");
    const kept = new Map([...list.children].map((node) => [node.dataset.key, node]));
    const rows = this.#events.map((event) => {
      const player = this.#playerOf(event);
      const key = `${event.seq} ${event.timestamp} ${Boolean(player)}`;
      const node =
        kept.get(key) ?? row(event.type, clockTime(event.timestamp), [wording(event.payload)], player);
      node.dataset.key = key;
      return node;
    });
    for (const node of kept.values()) if (!rows.includes(node)) node.remove();
    orElse(rows, "Nothing has happened yet.").forEach((node, index) => {
      if (list.children[index] !== node) list.insertBefore(node, list.children[index] ?? null);
    });
    rebuild(byId("clips"), [this.#clips.map((clip) => clip.clip), this.#noClips], () => {
      const about = (clip) => html("small", {}, `${clip.camera}, ${Math.round(clip.duration_s)} s`);
      return orElse(
        this.#clips.map((it) => row("clip_exported", "", [clipTitle(it), about(it)], () => play(it))),
        this.#noClips,
      );
    });
  }
}
