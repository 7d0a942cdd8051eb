// Messages and questions for the user, and buttons whose work may fail.

import { byId, html, sentence, setText, withCommands } from "./dom.js";

const TOAST_MS = 7000;
let toastTimer;

// A message with an `action` stays until it is answered or replaced.
export function toast(text, action = null) {
  const node = byId("toast");
  const hide = () => node.hidePopover();
  const choice = ({ title, run }) => smallButton(title, () => (hide(), run?.()));
  const buttons = action ? [action, { title: "Dismiss" }].map(choice) : [];
  node.replaceChildren(html("span", {}, ...withCommands(sentence(text))), ...buttons);
  hide(); // Showing it afresh puts it above any dialog.
  node.showPopover();
  clearTimeout(toastTimer);
  if (!action) toastTimer = setTimeout(hide, TOAST_MS);
}

let lastQuestion = Promise.resolve();

// Gives true for `yes`. Questions wait their turn, and Esc means `no`.
export function ask(question, yes, no = "Cancel") {
  const dialog = byId("question");
  const show = (resolve) => {
    setText(byId("question-text"), question);
    setText(byId("question-yes"), yes);
    setText(byId("question-no"), no);
    dialog.returnValue = "";
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
    dialog.showModal();
  };
  return (lastQuestion = lastQuestion.then(() => new Promise(show)));
}

export async function whileBusy(button, action, onError = toast) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    onError(error.message);
  } finally {
    button.ariaBusy = null;
  }
}

export function onClick(button, action, onError) {
  button.onclick = () => whileBusy(button, action, onError);
  return button;
}

export function onSubmit(form, action, onError) {
  form.onsubmit = (event) => {
    event.preventDefault();
    whileBusy(event.submitter, action, onError);
  };
}

export const smallButton = (title, action) =>
  onClick(html("button", { type: "button", class: "small" }, title), action);
