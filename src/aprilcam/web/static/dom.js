// Everything on the page is built from nodes and text, never from markup, so users' words stay words.

const TOAST_MS = 7000;
let toastTimer;

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) => svg("svg", { class: "icon" }, svg("use", { href: `static/icons.svg#${name}` }));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

export function dot(color) {
  const node = html("span", { class: "dot" });
  if (color) node.style.background = color;
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setPressed(button, pressed) {
  button.setAttribute("aria-pressed", String(pressed));
}

// The daemon's messages put commands between backticks.
export const withCommands = (text) =>
  text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// A list that is rebuilt only when its content differs keeps its focus, selection and clicks.
export function rebuild(node, content, build) {
  const key = JSON.stringify(content);
  if (node.builtFrom === key) return;
  node.builtFrom = key;
  node.replaceChildren(...build(content));
}

export function toast(text) {
  byId("toast").replaceChildren(...withCommands(sentence(text)));
  byId("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

export async function whileBusy(button, action) {
  button.disabled = true;
  button.setAttribute("aria-busy", "true");
  try {
    await action();
  } catch (error) {
    toast(error.message);
  } finally {
    button.disabled = false;
    button.removeAttribute("aria-busy");
  }
}
