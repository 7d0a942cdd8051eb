// The dialog that gives a robot its label, name, height and footprint, and measures where its tag sits.

import { byId, numberIn, setText, showOutcome } from "./dom.js";
import { call } from "./gateway.js";
import { centimetres, degrees, tagName, tagOf, tagTitle } from "./names.js";
import { onClick, onSubmit } from "./prompts.js";
import { tagsOf } from "./roster.js";

const MOVES =
  "Within 45 seconds, spin the robot a whole turn on the spot, then drive it 30 cm straight forward.";
const NEEDS_MORE =
  "Saved. To use the tag's height, AprilCam also needs the side of its black square, or else the height of " +
  "the camera's lens above the table.";
let tags = [];
let camera = null;

const report = (tone, text) => showOutcome(byId("robot-outcome"), tone, text);

// Read afresh each time: registering replaces a whole mount, and calibrating changes it.
async function mountsOf(names) {
  const stored = await call("list_tag_parameters");
  return names.map((name) => ({ ...tagOf(name), ...stored.find((it) => tagName(it.tag) === name)?.params }));
}

export async function editRobot(name, shownCamera) {
  const mounts = await mountsOf(tagsOf(name));
  const first = (key) => mounts.find((it) => it[key] != null)?.[key] ?? "";
  [tags, camera] = [tagsOf(name), shownCamera];
  setText(byId("robot-editor-title"), tags.map(tagTitle).join(", "));
  byId("robot-label").value = first("label");
  Object.assign(byId("robot-name"), {
    value: first("name"),
    placeholder: tags[0],
    required: tags.length > 1,
  });
  byId("robot-height").value = first("mount_z");
  byId("robot-size").value = first("size_cm");
  byId("robot-radius").value = first("radius_cm");
  // Several tags have a height each, and a free body has none.
  byId("robot-tag").hidden = mounts.length > 1 || Boolean(mounts[0].free);
  byId("robot-lens").hidden = true;
  byId("lens-height").value = "";
  report("", "");
  byId("robot-editor").showModal();
}

async function save() {
  const [label, name] = ["robot-label", "robot-name"].map((id) => byId(id).value.trim());
  const changes = { label, name: name || null, radius_cm: numberIn("robot-radius") };
  if (!byId("robot-tag").hidden)
    Object.assign(changes, { mount_z: numberIn("robot-height"), size_cm: numberIn("robot-size") });
  if (numberIn("lens-height")) {
    const located = await call("locate_camera", { camera: camera.name, height_cm: numberIn("lens-height") });
    if (!located.succeeded) throw new Error(`Nothing was changed: ${located.reason}`);
  }
  let warning = null;
  for (const mount of await mountsOf(tags))
    warning = (await call("register_tag", { ...mount, ...changes })) ?? warning;
  if (!warning) return byId("robot-editor").close();
  const needsMore = camera?.calibrated && !camera.located && !changes.size_cm && !numberIn("lens-height");
  if (needsMore) byId("robot-lens").hidden = false;
  report("warn", needsMore ? NEEDS_MORE : `Saved, but ${warning}`);
}

function describe({ tag, mount_x: x, mount_y: y, mount_yaw_rad: yaw }) {
  const along = `${centimetres(Math.abs(x))} cm ${x < 0 ? "behind" : "forward of"} the robot's centre`;
  const across = `${centimetres(Math.abs(y))} cm to its ${y < 0 ? "right" : "left"}`;
  return `${tagTitle(tagName(tag))} sits ${along} and ${across}, turned ${degrees(yaw)}.`;
}

async function calibrate() {
  const measured = tags;
  report("info", MOVES);
  const [{ name }] = await mountsOf(tags);
  const { mounts, warnings } = await call("calibrate_mount", { robot: name ?? tags[0] });
  if (measured === tags)
    report(warnings.length ? "warn" : "good", [...mounts.map(describe), "This is saved.", ...warnings].join(" "));
}

onSubmit(byId("robot-form"), save, (message) => report("bad", message));
onClick(byId("calibrate-robot"), calibrate, (message) => report("bad", message));
