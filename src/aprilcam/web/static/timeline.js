// The journal's events, newest first: live, filtered or searched, and page by page into the past.

import { Clips, eventRow, roundButton } from "./clips.js";
import { byId, html, reconcile, sentence } from "./dom.js";
import { call } from "./gateway.js";
import { clockTime, tagTitle } from "./names.js";
import { onClick, toast } from "./prompts.js";

const KINDS = {
  trouble:
    "stall,collision,near_miss,path_departed,tag_lost,tag_conflict,camera_lost,camera_frozen,calibration_stale",
  driving: "drive_started,drive_ended,waypoint_reached,path_completed,path_departed,zone_entered,zone_left",
  races: "gate_crossed,lap_completed,race_started,race_finished,race_penalty,race_ended",
  setup:
    "camera_connected,calibration_changed,config_changed,playfield_changed,mount_changed,annotation_changed",
  recordings: "clip_exported,take_started,take_stopped,take_interrupted",
};
const PAGE = 80;
// A page that is left open must not grow for ever. Each press of Older adds a page to this.
const MOST_LIVE = 400;
const TYPING_PAUSE_MS = 300;
const SEARCH_AGAIN_MS = 2000;

const wording = ({ label, robot }) => (robot ? tagTitle(label) : sentence(tagTitle(label)));
const dayOf = (event) => new Date(event.timestamp * 1000).toLocaleDateString([], { dateStyle: "full" });

export class Timeline {
  #events = [];
  #live = [];
  #most = MOST_LIVE;
  #hasOlder = false;
  #search = null; // { query, types }, replaced whenever either changes.
  #searchTimer = null;
  #heldSince = Infinity;
  #lastExport = null;

  constructor(currentCamera) {
    this.clips = new Clips(currentCamera, () => this.#show());
    byId("event-search").oninput = () => this.#restart(TYPING_PAUSE_MS);
    byId("event-kind").onchange = () => this.#restart(0);
    onClick(byId("older-events"), () => {
      this.#most += PAGE;
      return this.#find(this.#events.at(-1).seq);
    });
    this.#show();
  }

  // `events` are the latest, oldest first. Frames are held from `heldSince` on.
  update(events, heldSince) {
    const isNews = events.at(-1)?.seq !== this.#live[0]?.seq;
    [this.#live, this.#heldSince] = [events.toReversed(), heldSince ?? Infinity];
    const lastExport = this.#live.find((event) => event.type === "clip_exported")?.seq ?? 0;
    if (lastExport !== this.#lastExport) this.clips.load();
    this.#lastExport = lastExport;
    if (!this.#search) this.#addNewest(this.#live, this.#live.length >= PAGE);
    else if (isNews && !this.#searchTimer) this.#findIn(SEARCH_AGAIN_MS);
    this.#show();
  }

  #restart(delayMs) {
    const [query, types] = [byId("event-search").value.trim(), KINDS[byId("event-kind").value] ?? ""];
    clearTimeout(this.#searchTimer);
    [this.#search, this.#events, this.#most] = [query || types ? { query, types } : null, [], MOST_LIVE];
    this.#searchTimer = null;
    if (this.#search) return this.#findIn(delayMs);
    this.#addNewest(this.#live, this.#live.length >= PAGE);
    this.#show();
  }

  #findIn(delayMs) {
    this.#searchTimer = setTimeout(() => {
      this.#searchTimer = null;
      this.#find(0).catch((error) => toast(error.message));
    }, delayMs);
  }

  async #find(before) {
    const search = this.#search;
    const found = await call("find_events", { ...search, before, limit: PAGE });
    if (search !== this.#search) return;
    if (!before) this.#addNewest(found.events, found.next_before !== null);
    else if (before === this.#events.at(-1)?.seq) {
      this.#events.push(...found.events);
      this.#hasOlder = found.next_before !== null;
    }
    this.#show();
  }

  // Older rows stay only where they join on, so that the list never hides a gap.
  #addNewest(newest, hasOlder) {
    const last = newest.at(-1);
    const join = this.#events.findIndex((it) => it.seq === last?.seq && it.timestamp === last.timestamp);
    this.#events = join < 0 ? [...newest] : [...newest, ...this.#events.slice(join + 1)];
    this.#hasOlder = (join < 0 ? hasOlder : this.#hasOlder) || this.#events.length > this.#most;
    this.#events.length = Math.min(this.#events.length, this.#most);
  }

  #show() {
    const items = this.#events.flatMap((event, index) => {
      const player = this.clips.playerOf(event);
      const item = { event, player, canClip: !player && event.timestamp >= this.#heldSince };
      return index && dayOf(event) === dayOf(this.#events[index - 1])
        ? [item]
        : [{ day: dayOf(event) }, item];
    });
    if (!items.length)
      items.push({ empty: this.#search ? "No event matches." : "Nothing has happened yet." });
    const keyOf = ({ event, player, canClip, day, empty }) =>
      day ?? empty ?? [event.seq, event.timestamp, !player, canClip];
    reconcile(byId("events"), items, keyOf, (item) => this.#row(item));
    byId("older-events").hidden = !this.#hasOlder || !this.#events.length;
  }

  #row({ event, player, canClip, day, empty }) {
    if (!event) return html("li", { class: day ? "day" : "empty" }, day ?? empty);
    const button = player
      ? roundButton("play", "Play", player)
      : canClip && roundButton("record", "Save a clip of this", () => this.clips.save(event));
    if (canClip) button.classList.add("changes");
    return eventRow(event.type, clockTime(event.timestamp), [wording(event.payload)], button);
  }
}
