// Joins the feeds to the parts of the page. Only what is on show is followed, and nothing in a hidden tab.

import { drawAnnotations, layerKey, showLayerSwitches } from "./annotations.js";
import { CalibrationCard } from "./calibration.js";
import { byId, html, rebuild, setPressed, setText } from "./dom.js";
import { Drawing } from "./drawing.js";
import { Feed, signIn } from "./gateway.js";
import { showHealth } from "./health.js";
import { throughCamera, topDown } from "./projection.js";
import { Robots } from "./robots.js";
import { drawMissingMarkers, drawScenery, drawTagOutlines } from "./scenery.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

const TICK_MS = 200;
const STATUS_SILENCE_MS = 7000;
const PICTURE_WAIT_MS = 1000;
const PICTURE_SILENCE_MS = 3000;
const UNREACHABLE = { error: "ConnectionFailed" };

// The camera and view that were chosen stay in the address, so that a projector's can be bookmarked.
const choices = new URLSearchParams(location.search);
const hidden = new Set();
const live = { signedIn: false, status: null, field: null, journal: null, annotations: [], tags: null };
let view = {};

const stage = new Stage(redraw);
const robots = new Robots();
const timeline = new Timeline(() => view.camera?.name);
const calibration = new CalibrationCard(refresh);
const drawing = new Drawing(stage);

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
const tagsFeed = feed("tags", (frame) => showTags(frame?.tags ?? null));
const annotationsFeed = feed("annotations", (drawn) => showAnnotations(drawn?.annotations ?? []));
const pictureFeed = feed("picture", showPicture);

async function connect() {
  live.signedIn = false;
  refresh();
  const role = await signIn(() => showStatus(UNREACHABLE));
  document.body.classList.toggle("view-only", role === "viewer");
  byId("view-only").hidden = role !== "viewer";
  live.signedIn = true;
  live.statusAt = performance.now();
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
  if (!field.error) live.field = field;
  refresh();
}

function showJournal(journal) {
  live.journal = journal;
  if (journal.events) timeline.update(journal.events);
}

// A picture is its capture time, as a little-endian double, and then a JPEG.
async function showPicture(message, isCurrent) {
  const stamp = message && new DataView(message).getFloat64(0, true);
  if (message) await stage.showPicture(new Blob([new Uint8Array(message, 8)]), isCurrent);
  Object.assign(live, { pictureStamp: stamp, pictureAt: performance.now() });
  drawRobots();
}

function showPoses(poses) {
  if (!poses) return null;
  robots.see(poses);
  if (poses.timestamp > shownMoment()) return null;
  drawRobots();
  return new Promise(requestAnimationFrame);
}

// Poses outrun pictures. The marks wait for the picture, or they would look like a tracking error.
function shownMoment() {
  const pictureIsLive = live.pictureStamp && performance.now() - live.pictureAt < PICTURE_WAIT_MS;
  return pictureIsLive ? live.pictureStamp : Infinity;
}

function drawRobots() {
  robots.draw(stage, shownMoment(), !hidden.has("trails"));
}

function showTags(tags) {
  live.tags = tags;
  drawTagOutlines(stage, tags && view.picture === "raw" && stage.hasPicture ? tags : []);
}

function showAnnotations(annotations) {
  live.annotations = annotations;
  drawAnnotations(
    stage,
    stage.projection ? annotations.filter(({ layer }) => !hidden.has(layerKey(layer))) : [],
  );
  showLayerSwitches(annotations, hidden, redraw);
  drawing.update(stage.projection ? view.playfieldName : null, annotations);
}

function chosenView() {
  const { cameras, playfields, calibrations, allow_frame: picturesAllowed } = live.field;
  const camera =
    cameras.find((it) => it.name === choices.get("camera")) ?? cameras.find((it) => it.present) ?? cameras[0];
  const playfieldName = camera ? camera.playfield : Object.keys(playfields)[0];
  const playfield = playfields[playfieldName];
  const mesh = playfield && calibrations[camera?.name]?.mesh;
  const canDeskew = Boolean(mesh) && !camera.calibration_stale;
  const picture =
    !camera || !picturesAllowed ? null : canDeskew && choices.get("view") !== "raw" ? "top" : "raw";
  const extent = playfield?.extent;
  const projection = picture === "raw" ? mesh && throughCamera(extent, mesh) : extent && topDown(extent);
  return { camera, playfieldName: playfield && playfieldName, playfield, canDeskew, picture, projection };
}

function adopt(next) {
  if (next.playfieldName !== view.playfieldName) robots.clear();
  if (next.picture !== view.picture || next.camera?.name !== view.camera?.name) stage.clearPicture();
  const { playfield, picture, canDeskew, projection } = (view = next);
  stage.setProjection(picture === "raw" && !canDeskew ? null : projection);

  setPressed(byId("show-top"), picture !== "raw");
  setPressed(byId("show-raw"), picture === "raw");
  byId("show-top").disabled = picture === "raw" && !canDeskew;
  byId("show-raw").disabled = !picture;
  byId("save-clip").hidden = !live.field.allow_clip;
  setText(byId("field-name"), view.playfieldName ?? "");
  setText(byId("field-size"), playfield ? `${playfield.width_cm} × ${playfield.height_cm} cm` : "");
  const names = live.field.cameras.map((camera) => camera.name);
  rebuild(byId("camera-choice"), names, () => names.map((name) => html("option", {}, name)));
  Object.assign(byId("camera-choice"), { hidden: names.length < 2, value: view.camera?.name });
  redraw();
}

function refresh() {
  const source = [live.field, choices.toString()];
  if (live.field && source.some((part, index) => part !== view.source?.[index]))
    adopt({ ...chosenView(), source });
  const watching = live.signedIn && !document.hidden;
  const running = watching && Boolean(live.status?.running);
  const playfield = running && view.playfieldName ? { playfield: view.playfieldName } : null;
  const camera = running && view.camera?.state === "ok" ? { camera: view.camera.name } : null;
  statusFeed.follow(watching ? {} : null);
  fieldFeed.follow(running ? {} : null);
  journalFeed.follow(running ? {} : null);
  posesFeed.follow(playfield);
  annotationsFeed.follow(playfield);
  pictureFeed.follow(camera && view.picture ? { ...camera, view: view.picture } : null);
  tagsFeed.follow(view.picture === "raw" || calibration.isOpen ? camera : null);
  tick();
}

function redraw() {
  drawScenery(stage, view.playfield, { withGrid: !hidden.has("grid"), withFeatures: !view.picture });
  showAnnotations(live.annotations);
  showTags(live.tags);
  drawRobots();
}

function tick() {
  const now = performance.now();
  const isTracking = showHealth({
    status: live.status?.error ? live.status : (live.fieldFailure ?? (live.field && live.status)),
    field: live.field,
    journal: live.journal,
    camera: view.camera,
    pictureIsLate: now - live.pictureAt > PICTURE_SILENCE_MS,
  });
  const someLost = robots.updateTable(
    isTracking ? "No robot in view. Put one with a tag on the table." : "Robots appear once tracking runs.",
  );
  if (someLost) drawRobots();
  const missing = calibration.update(view.camera, view.playfield, live.tags);
  drawMissingMarkers(stage, view.projection, calibration.isOpen ? missing : []);
}

function choose(name, value) {
  choices.set(name, value);
  history.replaceState(null, "", `?${choices}`);
  refresh();
}

byId("show-top").onclick = () => choose("view", "top");
byId("show-raw").onclick = () => choose("view", "raw");
byId("camera-choice").onchange = (event) => choose("camera", event.target.value);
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
connect();
