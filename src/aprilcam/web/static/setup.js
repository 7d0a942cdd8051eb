// The steps from a bare table to named robots: camera, sheets, survey, robots and check.

import { byId, fillSelect, html, listRow, numberIn, orElse, rebuild, setText, showOutcome } from "./dom.js";
import { call, download, posting } from "./gateway.js";
import { cameraStoppage, checkSetUp } from "./health.js";
import { counted, inOrder, tagName, tagTitle } from "./names.js";
import { ask, onClick, onSubmit, smallButton } from "./prompts.js";
import { editRobot } from "./robot_editor.js";
import { tagsOf, titleOf } from "./roster.js";

// A tag that misses a few frames should not leave the lists.
const GONE_AFTER_MS = 2000;

export class SetUpCard {
  #facts = {};
  #seenAt = new Map();
  #leftOut = new Set(); // Cameras that the user has unticked.

  constructor(chooseCamera) {
    this.chooseCamera = chooseCamera;
    for (const button of document.querySelectorAll("#setup .next")) {
      button.onclick = () => {
        const next = button.closest("details").nextElementSibling;
        next.open = true;
        next.firstElementChild.focus();
      };
    }
    onClick(byId("probe-cameras"), () => call("probe_cameras"));
    for (const kind of ["markers", "robots"]) onSubmit(byId(`${kind}-sheet`), () => downloadSheet(kind));
    onSubmit(
      byId("survey-form"),
      () => this.#survey(),
      (text) => showOutcome(byId("survey-result"), "bad", text),
    );
    onClick(byId("setup-check"), () => checkSetUp(byId("setup-findings")));
    byId("step-check").ontoggle = () => byId("step-check").open && byId("setup-check").click();
  }

  update(facts) {
    const { field, camera, tags, robots } = (this.#facts = facts);
    const cameras = field.cameras.map((it) => [it.name, it.state, it.detail, it.playfield, it === camera]);
    const noCamera = "No camera is attached. Plug one in, and it appears here.";
    rebuild(byId("setup-cameras"), cameras, () =>
      orElse(
        field.cameras.map((it) => this.#cameraRow(it)),
        noCamera,
      ),
    );
    this.#showTags(tags);
    const rows = robots.map((it) => [it.name, titleOf(it.name), it.mayBeOffCm > 0]);
    const edit = (name) => editRobot(name, this.#facts.camera);
    const noRobot = camera?.calibrated
      ? "Put the robots on the table."
      : "Robots appear here after the survey.";
    rebuild(byId("setup-robots"), [rows, noRobot], () =>
      orElse(
        rows.map((it) => robotRow(it, edit)),
        noRobot,
      ),
    );
    byId("step-camera").classList.toggle("done", camera?.state === "ok");
    for (const step of ["step-print", "step-survey"])
      byId(step).classList.toggle("done", Boolean(camera?.calibrated));
    byId("step-robots").classList.toggle("done", robots.length > 0 && !robots.some((it) => it.mayBeOffCm));
  }

  // The one on show, and the ticked ones among those that work and watch no other playfield.
  get #cameras() {
    const { field, camera } = this.#facts;
    return field.cameras.filter((it) => it === camera || (this.#canJoin(it) && !this.#leftOut.has(it.name)));
  }

  #canJoin({ state, playfield }) {
    return state === "ok" && (!playfield || playfield === this.#facts.camera?.playfield);
  }

  #cameraRow(camera) {
    const [stopped, isShown, { name }] = [cameraStoppage(camera), camera === this.#facts.camera, camera];
    const use = Object.assign(html("input", { type: "checkbox" }), { checked: !this.#leftOut.has(name) });
    use.onchange = () => this.#leftOut[use.checked ? "delete" : "add"](name);
    const forget = async () => {
      if (await ask(`Forget ${name}, with its settings and calibration?`, "Forget it"))
        await call("forget_camera", { camera: name });
    };
    return listRow(
      stopped?.tone ?? "good",
      name,
      stopped ? `${stopped.title}. ${stopped.text}` : isShown ? "This is the picture on show." : "Working.",
      !isShown && this.#canJoin(camera) && html("label", { class: "check" }, use, "Use too"),
      !isShown && smallButton("Choose", () => this.chooseCamera(name)),
      stopped && camera.state !== "starting" && smallButton("Forget", forget),
    );
  }

  #showTags(tags) {
    const now = performance.now();
    if (!tags) this.#seenAt.clear();
    for (const { tag } of tags ?? []) this.#seenAt.set(tagName(tag), now);
    for (const [name, at] of this.#seenAt) if (now - at > GONE_AFTER_MS) this.#seenAt.delete(name);
    // ArUco first: the sheets' markers are ArUco, and their robots' tags are not.
    const names = [...this.#seenAt.keys()].sort(
      (a, b) => b.startsWith("aruco") - a.startsWith("aruco") || inOrder(a, b),
    );
    setText(byId("survey-tags"), `The camera reads ${counted(names.length, "tag")}.`);
    for (const select of [byId("survey-from"), byId("survey-to")]) {
      // A marker that is chosen stays chosen while the hand that measures covers it.
      const offered = new Set([...names, select.value].filter(Boolean));
      if (select !== document.activeElement)
        fillSelect(select, [["", "–"], ...[...offered].map((it) => [it, tagTitle(it)])]);
    }
  }

  async #survey() {
    const [from, to] = ["survey-from", "survey-to"].map((id) => byId(id).value.replace("_", ":"));
    const [name, length] = [byId("survey-name").value.trim(), numberIn("survey-distance")];
    if (length && !(from && to)) throw new Error("Choose the two markers that you measured between.");
    const question = `There is already a playfield called ${name}. A new survey replaces its markers.`;
    if (name in this.#facts.field.playfields && !(await ask(question, "Survey again"))) return;
    showOutcome(byId("survey-result"), "info", "Surveying. Keep your hands out of the picture.");
    const { playfield, markers, warnings } = await call("survey_playfield", {
      name,
      cameras: this.#cameras.map((it) => it.name),
      distance: length ? `${from},${to}=${length}` : null,
    });
    const { width_cm: width, height_cm: height } = playfield.playfield;
    const found = markers.map((it) => tagTitle(tagName(it.tag))).join(", ");
    const text = `Surveyed ${Math.round(width)} × ${Math.round(height)} cm from ${counted(markers.length, "marker")}: ${found}.`;
    showOutcome(byId("survey-result"), warnings.length ? "warn" : "good", [text, ...warnings].join(" "));
  }
}

function robotRow([name, title, isDoubtful], edit) {
  const tags = tagsOf(name).map(tagTitle).join(", ");
  const note = [tags !== title && `${tags}.`, isDoubtful && "Its height is unknown."]
    .filter(Boolean)
    .join(" ");
  const row = listRow(
    isDoubtful ? "warn" : "good",
    title,
    note,
    smallButton("Edit", () => edit(name)),
  );
  row.dataset.name = name;
  return row;
}

function downloadSheet(kind) {
  const sheet = {
    family: kind === "markers" ? "aruco" : "apriltag",
    ids: byId(`${kind}-ids`).value,
    size_cm: numberIn(`${kind}-size`),
    paper: byId("paper").value,
  };
  return download("api/sheet", `${kind}.pdf`, posting(sheet));
}
