// Why the picture or the robots are missing, in words that say what to do. Nothing is ever just blank.

import { byId, html, listRow, rebuild, sentence, setText, withCommands } from "./dom.js";
import { call } from "./gateway.js";
import { counted, millimetres } from "./names.js";
import { onClick } from "./prompts.js";

const CAMERA_TROUBLES = {
  starting: "Camera starting",
  absent: "Camera not connected",
  no_permission: "No permission to use the camera",
  busy: "Camera in use by another program",
  silent: "Camera sends no pictures",
  frozen: "Camera frozen",
  failed: "Camera failed",
};
const THIS_MACHINE = ["localhost", "127.0.0.1", "[::1]"];
const RECONNECTS = "This page reconnects by itself.";

// `blocks` means that the picture is not live, and is greyed out. `warns` that robots are tracked all the same.
const trouble = (tone, title, text, more = {}) => ({ tone, title, text: sentence(text ?? ""), ...more });
const stoppage = (tone, title, text) => trouble(tone, title, text, { blocks: true });

export const cameraStoppage = ({ state, detail }) =>
  state === "ok" ? null : stoppage(state === "starting" ? "info" : "bad", CAMERA_TROUBLES[state], detail);

function calibrationTrouble(camera) {
  const detail = camera.calibration_detail;
  if (!camera.playfield)
    return trouble("warn", "No playfield yet", "Follow the steps under Set up to get poses in centimetres.");
  if (!camera.calibrated)
    return trouble("warn", "Not calibrated yet", detail ?? "Open Calibration to see why.");
  if (camera.calibration_stale) return trouble("bad", "Calibration out of date", detail);
  return null;
}

const tagTrouble = (camera) =>
  camera.tag_advice &&
  trouble("warn", "Some tags in view are not being read", camera.tag_advice, { warns: camera.calibrated });

function connectionTrouble({ error, message }, command) {
  // Only from the daemon's own machine does silence show that the daemon is what stopped.
  if (error === "Unreachable" && !THIS_MACHINE.includes(location.hostname)) {
    const text = `Check this device's Wi-Fi. If that works, AprilCam may have been stopped. ${RECONNECTS}`;
    return stoppage("bad", "No connection to AprilCam", text);
  }
  if (error === "Unreachable" || error === "ConnectionFailed")
    return stoppage(
      "bad",
      "AprilCam is not running",
      `Start it with \`${command} daemon start\`. ${RECONNECTS}`,
    );
  return stoppage("bad", "The live page has stopped", `${error}: ${message}`);
}

function worstTrouble({ status, field, camera, pictureIsLive, command }) {
  if (!status) return stoppage("info", "Connecting…", "");
  if (status.error) return connectionTrouble(status, command);
  if (!camera) return stoppage("bad", "No camera", "Plug one in. If it is already, press Check set-up.");
  if (cameraStoppage(camera)) return cameraStoppage(camera);
  if (field.allow_frame && !pictureIsLive) return stoppage("info", "Waiting for the picture", "");
  if (camera.calibration_stale) return calibrationTrouble(camera);
  return tagTrouble(camera) ?? calibrationTrouble(camera);
}

function cameraRows(camera, { field, journal, unknownHeights }) {
  const stopped = cameraStoppage(camera);
  if (stopped) return [[stopped.tone, camera.name, null, stopped.title]];
  const [fps, errorMm] = [journal?.fps?.[camera.name], field.calibrations[camera.name]?.error_mm];
  const rate = fps ? `${fps} frames a second` : "Running";
  const fit = errorMm === undefined ? "" : `${millimetres(errorMm)} marker error`;
  const note =
    camera.calibration_detail ??
    (camera.located || !unknownHeights
      ? null
      : "The camera's height is not known; set it under Calibration.");
  const [problem, tags] = [calibrationTrouble(camera), tagTrouble(camera)];
  const title = field.cameras.length > 1 ? `Calibration of ${camera.name}` : "Calibration";
  return [
    ["good", camera.name, field.allow_frame ? null : "Pictures are switched off on this playfield.", rate],
    problem ? [problem.tone, title, null, problem.title] : [note ? "warn" : "good", title, note, fit],
    ...(tags ? [[tags.tone, tags.title, tags.text]] : []),
  ];
}

function otherRows({ field, journal, unknownHeights }) {
  const problems = new Set([...field.problems, ...(journal?.problems ?? [])]);
  if (journal?.error) problems.add(`The timeline has stopped: ${journal.message}`);
  const rows = [...problems].map((problem) => ["warn", "", problem]);
  if (unknownHeights)
    rows.push([
      "warn",
      `${counted(unknownHeights, "robot")} of unknown height`,
      "Pick one under Robots, and press Edit.",
    ]);
  return rows;
}

// Gives whether robots are being tracked.
export function showHealth(facts) {
  const { status, field } = facts;
  const worst = worstTrouble(facts);
  const rows = status?.running
    ? [...field.cameras.flatMap((it) => cameraRows(it, facts)), ...otherRows(facts)]
    : [];
  if (!rows.length) rows.push([worst.tone, worst.title]);
  rebuild(byId("health-rows"), rows, () =>
    rows.map(([tone, title, note, value]) =>
      listRow(tone, title, note, value && html("span", { class: "value" }, value)),
    ),
  );

  const isTracking = !worst || Boolean(worst.warns);
  const warnings = rows.filter(([tone]) => tone !== "good").length;
  const live = warnings ? `Live, ${counted(warnings, "warning")}` : "Live";
  byId("summary").dataset.tone = byId("notice").dataset.tone = worst?.tone ?? (warnings ? "warn" : "good");
  setText(
    byId("summary"),
    isTracking ? live : status?.error ? "Offline" : worst.tone === "info" ? "Starting" : "Not tracking",
  );
  document.title = worst ? `${worst.title} · AprilCam` : "AprilCam";
  byId("screen").classList.toggle("blocked", Boolean(worst?.blocks));
  byId("notice").hidden = !worst;
  setText(byId("notice-title"), worst?.title ?? "");
  rebuild(byId("notice-text"), worst?.text ?? "", withCommands);
  return isTracking;
}

export async function checkSetUp(list) {
  const { findings, notes } = await call("doctor");
  const rows = findings.map((it) =>
    listRow(it.severity === "fault" ? "bad" : "warn", sentence(it.cause), it.fix),
  );
  if (!rows.length) rows.push(listRow("good", "Nothing is wrong."));
  list.replaceChildren(...rows, ...notes.map((note) => listRow("", "", note)));
}

onClick(byId("check-setup"), async () => {
  await checkSetUp(byId("findings"));
  byId("checkup").showModal();
});
