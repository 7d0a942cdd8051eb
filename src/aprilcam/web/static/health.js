// Why the picture or the robots are missing, in words that say what to do. Nothing is ever just blank.

import { byId, dot, html, rebuild, sentence, setText, whileBusy, withCommands } from "./dom.js";
import { call } from "./gateway.js";
import { millimetres } from "./names.js";

const CAMERA_TROUBLES = {
  starting: "Camera starting",
  absent: "Camera not connected",
  no_permission: "No permission to use the camera",
  busy: "Camera in use by another program",
  silent: "Camera sends no pictures",
  frozen: "Camera frozen",
  failed: "Camera failed",
};
const START_AGAIN = "Start it with `aprilcam daemon start`. This page reconnects by itself.";

// `blocks` means that the picture is not live, and is greyed out.
const trouble = (tone, title, text, blocks = false) => ({ tone, title, text: sentence(text ?? ""), blocks });

function cameraTrouble(camera) {
  if (camera.state !== "ok") {
    return trouble(
      camera.state === "starting" ? "info" : "bad",
      CAMERA_TROUBLES[camera.state],
      camera.detail,
      true,
    );
  }
  if (!camera.playfield) {
    const text =
      "Tags are read, but centimetres need a playfield. Make one with `aprilcam playfield new`, " +
      "and give it to `aprilcam daemon start --playfield`.";
    return trouble("warn", "No playfield linked", text);
  }
  if (!camera.calibrated) {
    return trouble("warn", "Not calibrated yet", camera.calibration_detail ?? "Open Calibration to see why.");
  }
  if (camera.calibration_stale) return trouble("bad", "Calibration out of date", camera.calibration_detail);
  return null;
}

function worstTrouble({ status, field, camera, pictureIsLate }) {
  if (!status) return trouble("info", "Connecting…", "", true);
  if (status.error === "ConnectionFailed")
    return trouble("bad", "AprilCam is not running", START_AGAIN, true);
  if (status.error)
    return trouble("bad", "The live page has stopped", `${status.error}: ${status.message}`, true);
  if (!camera) return trouble("bad", "No camera", "Plug one in. If it is already, press Check set-up.", true);
  if (cameraTrouble(camera)) return cameraTrouble(camera);
  if (field.allow_frame && pictureIsLate) return trouble("info", "Waiting for the picture", "");
  return null;
}

function cameraRows(camera, { field, journal }) {
  const problem = cameraTrouble(camera);
  if (problem?.blocks) return [[problem.tone, camera.name, problem.title]];
  const [fps, errorMm] = [journal?.fps?.[camera.name], field.calibrations[camera.name]?.error_mm];
  const rate = fps ? `${fps} frames a second` : "Running";
  const fit = errorMm === undefined ? "" : `${millimetres(errorMm)} marker error`;
  const note =
    camera.calibration_detail ??
    (camera.located ? null : "The camera's height is not known; set it under Calibration.");
  return [
    ["good", camera.name, rate, field.allow_frame ? null : "Pictures are switched off on this playfield."],
    problem
      ? [problem.tone, "Calibration", problem.title]
      : [note ? "warn" : "good", "Calibration", fit, note],
  ];
}

// Gives whether all is well.
export function showHealth(facts) {
  const { status, field, journal } = facts;
  const worst = worstTrouble(facts);
  byId("summary").dataset.tone = byId("notice").dataset.tone = worst?.tone ?? "good";
  setText(
    byId("summary"),
    !worst ? "Live" : status?.error ? "Offline" : worst.tone === "info" ? "Starting" : "Not tracking",
  );
  document.title = worst ? `${worst.title} · AprilCam` : "AprilCam";
  byId("screen").classList.toggle("blocked", Boolean(worst?.blocks));
  byId("notice").hidden = !worst;
  setText(byId("notice-title"), worst?.title ?? "");
  rebuild(byId("notice-text"), worst?.text ?? "", withCommands);

  const rows = status?.running ? field.cameras.flatMap((camera) => cameraRows(camera, facts)) : [];
  if (!rows.length) rows.push([worst.tone, worst.title]);
  if (status?.running) {
    const problems = new Set([...field.problems, ...(journal?.problems ?? [])]);
    if (journal?.error) problems.add(`The timeline has stopped: ${journal.message}`);
    rows.push(...[...problems].map((problem) => ["warn", sentence(problem)]));
  }
  rebuild(byId("health-rows"), rows, () => rows.map((it) => row(...it)));
  return !worst;
}

function row(tone, title, value, note) {
  const words = html(
    "span",
    { class: "words" },
    title,
    note && html("small", {}, ...withCommands(sentence(note))),
  );
  return html("li", { "data-tone": tone }, dot(), words, value && html("span", { class: "value" }, value));
}

byId("check-setup").onclick = () =>
  whileBusy(byId("check-setup"), async () => {
    const { findings, notes } = await call("doctor");
    const rows = findings.map((it) =>
      row(it.severity === "fault" ? "bad" : "warn", sentence(it.cause), null, it.fix),
    );
    if (!rows.length) rows.push(row("good", "Nothing is wrong."));
    byId("findings").replaceChildren(...rows, ...notes.map((note) => row("", "", null, note)));
    byId("checkup").showModal();
  });
