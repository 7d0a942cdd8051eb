// The camera, playfield and kind of picture that the field and the user's choices come to.

import { byId, fillSelect, setPressed, setText } from "./dom.js";
import { throughCamera, topDown } from "./projection.js";

// The camera on show stays on show when it dies, so that its fault is seen.
export function chosenView(field, choices, shownCamera) {
  const { cameras, playfields, calibrations, allow_frame: picturesAllowed } = field;
  const named = (name) => cameras.find((it) => it.name === name);
  const camera =
    named(choices.get("camera")) ?? named(shownCamera) ?? cameras.find((it) => it.present) ?? cameras[0];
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

export function showViewControls({ camera, playfieldName, playfield, picture, canDeskew }, field) {
  setPressed(byId("show-top"), picture !== "raw");
  setPressed(byId("show-raw"), picture === "raw");
  byId("show-top").disabled = picture === "raw" && !canDeskew;
  byId("show-raw").disabled = !picture;
  byId("save-clip").hidden = !field.allow_clip;
  setText(byId("field-name"), playfieldName ?? "");
  setText(
    byId("field-size"),
    playfield ? `${Math.round(playfield.width_cm)} × ${Math.round(playfield.height_cm)} cm` : "",
  );
  fillSelect(
    byId("camera-choice"),
    field.cameras.map(({ name }) => [name, name]),
  );
  Object.assign(byId("camera-choice"), { hidden: field.cameras.length < 2, value: camera?.name });
}
