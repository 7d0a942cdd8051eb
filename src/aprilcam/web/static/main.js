// Joins the feeds to the parts of the page. Only what is on show is followed, and nothing in a hidden tab.

import { AccuracyCard } from "./accuracy.js";
import { drawAnnotations } from "./annotations.js";
import { CalibrationCard } from "./calibration.js";
import { byId, setText } from "./dom.js";
import { Drawing } from "./drawing.js";
import { Feed, signIn, takeTokenFromLink } from "./gateway.js";
import { Gestures } from "./gestures.js";
import { showHealth } from "./health.js";
import { layerKey, Layers } from "./layers.js";
import { Layout } from "./layout.js";
import { centimetres } from "./names.js";
import { Picture } from "./picture.js";
import { onClick } from "./prompts.js";
import { RaceCard } from "./race.js";
import { editRobot } from "./robot_editor.js";
import { Robots } from "./robots.js";
import { setRoster } from "./roster.js";
import { drawMissingMarkers, drawScenery, drawTagOutlines } from "./scenery.js";
import { SetUpCard } from "./setup.js";
import { Stage } from "./stage.js";
import { Takes } from "./takes.js";
import { Timeline } from "./timeline.js";
import { chosenView, showViewControls } from "./view.js";

const TICK_MS = 200;
const STATUS_SILENCE_MS = 7000;
const UNREACHABLE = { error: "Unreachable" };

const live = { signedIn: false, command: "aprilcam", annotations: [], tags: null, poseStamp: 0 };
let view = {};

const layout = new Layout(refresh, (tab) => ({ clips: timeline.clips, takes })[tab]?.load());
const stage = new Stage(redraw);
const picture = new Picture(stage);
const layers = new Layers(redraw);
const robots = new Robots(() => (tick(), drawRobots()));
const drawing = new Drawing(stage, (layer) => layers.set(layerKey(layer), true));
const timeline = new Timeline(() => view.camera?.name);
const takes = new Takes(
  () => live.field?.playfields ?? {},
  () => layout.showTab("takes"),
);
const setUp = new SetUpCard((camera) => layout.choose("camera", camera));
const calibration = new CalibrationCard();
const accuracy = new AccuracyCard();
const race = new RaceCard();

new Gestures(stage, {
  drawing,
  tap: (at, how) => (drawing.isActive ? drawing : robots).tap(at, how),
  hover(at) {
    const [x, y] = (at && stage.toTable(at)?.map(centimetres)) ?? [];
    for (const id of ["pointer", "draft-pointer"]) setText(byId(id), x ? `x ${x}   y ${y} cm` : "");
    drawing.hover(at);
  },
});

// `show` gets null when the feed starts afresh. Errors are left to the status and field feeds to explain.
function feed(name, show) {
  return new Feed(name, {
    onValue: (value, isCurrent) => value.error || show(value, isCurrent),
    onReset: () => show(null),
  });
}

const statusFeed = new Feed("status", { onValue: showStatus, onClose: reconnect });
const journalFeed = new Feed("journal", { onValue: showJournal });
const fieldFeed = new Feed("field", { onValue: showField });
const posesFeed = feed("poses", showPoses);
const heightsFeed = feed("heights", (heights) => robots.setMayBeOff(heights?.may_be_off_cm ?? {}));
const tagsFeed = feed("tags", (frame) => showTags(frame?.tags ?? null));
const annotationsFeed = feed("annotations", (drawn) => showAnnotations(drawn?.annotations ?? []));
const raceFeed = feed("race", (latest) => race.setRace(latest?.race ?? null));
const pictureFeed = feed("picture", showPicture);

async function connect() {
  live.signedIn = false;
  refresh();
  const { role, command } = await signIn(() => showStatus(UNREACHABLE));
  document.body.classList.toggle("view-only", role === "viewer");
  byId("view-only").hidden = role !== "viewer";
  Object.assign(live, { signedIn: true, role, command, statusAt: performance.now() });
  refresh();
}

function reconnect() {
  live.status = UNREACHABLE;
  connect();
}

function showStatus(status) {
  Object.assign(live, { status, statusAt: performance.now() });
  refresh();
}

function showField(field) {
  live.fieldFailure = field.error ? field : null;
  if (field.error) return refresh();
  const isNew = !live.field && !Object.keys(field.playfields).length;
  live.field = field;
  setRoster(field.robots);
  robots.dropDoubles();
  if (isNew && live.role === "operator" && !layout.card) layout.choose("card", "setup");
  else refresh();
}

function showJournal(journal) {
  live.journal = journal;
  if (!journal.events) return;
  timeline.update(journal.events, live.field?.allow_clip ? journal.frames_held_since : null);
  takes.notice(journal.events);
}

async function showPicture(message, isCurrent) {
  const wasLive = picture.isLive;
  await picture.show(message, isCurrent);
  if (message && !wasLive) tick();
  drawRobots();
}

function showPoses(poses) {
  if (!poses) return null;
  robots.see(poses);
  live.poseStamp = poses.timestamp;
  if (poses.timestamp > picture.moment) return null;
  drawRobots();
  return new Promise(requestAnimationFrame);
}

function drawRobots() {
  robots.draw(stage, picture.moment, layers.shows("trails"));
}

function showTags(tags) {
  live.tags = tags;
  drawTagOutlines(stage, tags && view.picture === "raw" && stage.hasPicture ? tags : []);
}

function showAnnotations(annotations) {
  live.annotations = annotations;
  const shown = stage.projection ? annotations.filter(({ layer }) => layers.shows(layerKey(layer))) : [];
  drawAnnotations(stage, shown);
  layers.update(annotations);
  drawing.update(stage.projection ? view.playfieldName : null, shown);
  race.setDrawings(view.playfieldName, annotations);
}

function adopt(next) {
  if (next.playfieldName !== view.playfieldName) robots.clear();
  if (next.picture !== view.picture || next.camera?.name !== view.camera?.name) stage.clearPicture();
  view = next;
  stage.setProjection(view.picture === "raw" && !view.canDeskew ? null : view.projection);
  showViewControls(view, live.field);
  accuracy.setPlayfield(view.playfieldName);
  redraw();
}

function refresh() {
  const source = [live.field, layout.choices.toString()];
  if (live.field && source.some((part, index) => part !== view.source?.[index]))
    adopt({ ...chosenView(live.field, layout.choices, view.camera?.name), source });
  const watching = live.signedIn && !document.hidden;
  const running = watching && Boolean(live.status?.running);
  const playfield = running && view.playfieldName ? { playfield: view.playfieldName } : null;
  const camera = running && view.camera?.state === "ok" ? { camera: view.camera.name } : null;
  statusFeed.follow(watching ? {} : null);
  for (const it of [fieldFeed, journalFeed]) it.follow(running ? {} : null);
  for (const it of [posesFeed, heightsFeed, annotationsFeed]) it.follow(playfield);
  raceFeed.follow(layout.card === "race" ? playfield : null);
  pictureFeed.follow(camera && view.picture ? { ...camera, view: view.picture } : null);
  tagsFeed.follow(view.picture === "raw" || ["calibration", "setup"].includes(layout.card) ? camera : null);
  tick();
}

function redraw() {
  drawScenery(stage, view.playfield, { withGrid: layers.shows("grid"), withFeatures: !view.picture });
  showAnnotations(live.annotations);
  showTags(live.tags);
  drawRobots();
}

function tick() {
  const { field, journal, command, tags } = live;
  const { camera } = view;
  const status = live.status?.error ? live.status : (live.fieldFailure ?? (field && live.status));
  const unknownHeights = robots.all.filter((it) => it.mayBeOffCm).length;
  const isTracking = showHealth({
    status,
    field,
    journal,
    camera,
    command,
    unknownHeights,
    pictureIsLive: picture.isLive,
  });
  const someLost = robots.updateTable(
    isTracking ? "No robot in view. Put one with a tag on the table." : "Robots appear once tracking runs.",
  );
  if (someLost) drawRobots();
  const missing = calibration.update(camera, view.playfield, tags);
  drawMissingMarkers(stage, view.projection, layout.card === "calibration" ? missing : []);
  if (layout.card === "setup" && field) setUp.update({ field, camera, tags, robots: robots.all });
  if (layout.card === "race") race.tick(live.poseStamp);
  takes.tick();
}

onClick(byId("edit-robot"), () => editRobot(robots.picked.name, view.camera));
// Loading afresh leaves no feed open under the last token.
window.onhashchange = () => takeTokenFromLink() && location.reload();
document.onvisibilitychange = () => {
  live.statusAt = performance.now();
  refresh();
};
setInterval(() => {
  if (document.hidden) return;
  // A cut network or a stopped process closes no socket.
  if (live.signedIn && performance.now() - live.statusAt > STATUS_SILENCE_MS) reconnect();
  else tick();
}, TICK_MS);
takeTokenFromLink();
connect();
