// Which card, tab and camera are on show. The choices stay in the address, so that a projector's can be bookmarked.

import { byId, setPressed } from "./dom.js";

export class Layout {
  choices = new URLSearchParams(location.search);

  constructor(onChange, onTab) {
    Object.assign(this, { onChange, onTab });
    for (const button of document.querySelectorAll("[data-card]")) {
      button.onclick = () => {
        this.choose("card", this.card === button.dataset.card ? null : button.dataset.card);
        if (this.card) byId(this.card).scrollIntoView({ block: "nearest" });
      };
    }
    for (const button of document.querySelectorAll(".close-card"))
      button.onclick = () => this.choose("card", null);
    for (const button of document.querySelectorAll(".close-dialog"))
      button.onclick = () => button.closest("dialog").close();
    for (const button of document.querySelectorAll("[data-tab]"))
      button.onclick = () => this.showTab(button.dataset.tab);
    byId("show-top").onclick = () => this.choose("view", "top");
    byId("show-raw").onclick = () => this.choose("view", "raw");
    byId("camera-choice").onchange = (event) => this.choose("camera", event.target.value);
    byId("fill-screen").onclick = () => fill(!document.body.classList.contains("filled"));
    document.onfullscreenchange = () => document.fullscreenElement || fill(false);
    this.#showCard();
  }

  get card() {
    return this.choices.get("card");
  }

  choose(name, value) {
    if (value === null) this.choices.delete(name);
    else this.choices.set(name, value);
    history.replaceState(null, "", `?${this.choices}`);
    this.#showCard();
    this.onChange();
  }

  showTab(name) {
    for (const button of document.querySelectorAll("[data-tab]")) {
      byId(`${button.dataset.tab}-tab`).hidden = button.dataset.tab !== name;
      setPressed(button, button.dataset.tab === name);
    }
    this.onTab(name);
  }

  #showCard() {
    for (const button of document.querySelectorAll("[data-card]")) {
      byId(button.dataset.card).hidden = button.dataset.card !== this.card;
      setPressed(button, button.dataset.card === this.card);
    }
  }
}

// The whole page goes full screen, or its dialogs and messages would stay behind. An iPhone cannot, and
// there the picture fills the window.
function fill(filled) {
  document.body.classList.toggle("filled", filled);
  setPressed(byId("fill-screen"), filled);
  if (filled) document.documentElement.requestFullscreen?.().catch(() => {});
  else if (document.fullscreenElement) document.exitFullscreen();
}
