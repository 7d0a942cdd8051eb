// The switches under the picture. They belong to this screen, and outlast a reload.

import { byId, dot, html, rebuild, setPressed } from "./dom.js";
import { inOrder } from "./names.js";

const STORAGE_KEY = "aprilcam-hidden";

export const layerKey = (layer) => `layer:${layer}`;

export class Layers {
  // The keys switched off: "trails", "grid" and those from layerKey.
  #hidden = new Set(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]"));

  constructor(onChange) {
    this.onChange = onChange;
  }

  shows(key) {
    return !this.#hidden.has(key);
  }

  set(key, shown) {
    if (shown === this.shows(key)) return;
    this.#hidden[shown ? "delete" : "add"](key);
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...this.#hidden]));
    this.onChange();
  }

  update(annotations) {
    const colors = new Map(annotations.map(({ layer, style }) => [layer, style.color]));
    const layers = [...colors.keys()].sort(inOrder).map((it) => [layerKey(it), it, colors.get(it)]);
    const switches = [["trails", "Trails"], ["grid", "Grid"], ...layers];
    rebuild(byId("layers"), switches, () =>
      switches.map(([key, title, color]) => {
        const button = html("button", { title: "Show or hide" }, color && dot(color), title);
        button.onclick = () => this.set(key, !this.shows(key));
        return button;
      }),
    );
    switches.forEach(([key], index) => setPressed(byId("layers").children[index], this.shows(key)));
  }
}
