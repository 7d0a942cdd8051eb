// Everything on the page is built from nodes and text, never from markup, so users' words stay words.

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

export function showOutcome(node, tone, text) {
  node.dataset.tone = tone;
  rebuild(node, text, () => (text ? withCommands(sentence(text)) : []));
}

// A row of a list: a coloured dot, a title with a note under it, and whatever follows.
export function listRow(tone, title, note, ...rest) {
  const small = note && html("small", {}, ...withCommands(sentence(note)));
  return html("li", { "data-tone": tone }, dot(), html("span", { class: "words" }, title, small), ...rest);
}

export const orElse = (rows, text) => (rows.length ? rows : [html("li", { class: "empty" }, text)]);

export const tableRow = (cell, texts, attributes) =>
  html("tr", attributes, ...texts.map((text) => html(cell, {}, text)));

// A list that is rebuilt only when its content differs keeps its focus, selection and clicks.
export function rebuild(node, content, build) {
  const key = JSON.stringify(content);
  if (node.builtFrom === key) return;
  node.builtFrom = key;
  node.replaceChildren(...build(content));
}

// Like rebuild, row by row: a row that arrives under the pointer does not swallow a click on another.
export function reconcile(list, items, keyOf, build) {
  const kept = new Map([...list.children].map((node) => [node.builtFor, node]));
  const rows = items.map((item) => {
    const builtFor = JSON.stringify(keyOf(item));
    return kept.get(builtFor) ?? Object.assign(build(item), { builtFor });
  });
  const wanted = new Set(rows);
  for (const node of [...list.children]) if (!wanted.has(node)) node.remove();
  rows.forEach((node, index) => {
    if (list.children[index] !== node) list.insertBefore(node, list.children[index] ?? null);
  });
}

// `options` are pairs of a value and its text. The choice stays while it is among them.
export function fillSelect(select, options) {
  const chosen = select.value;
  rebuild(select, options, () => options.map(([value, text]) => html("option", { value }, text)));
  if (select.value !== chosen && options.some(([value]) => value === chosen)) select.value = chosen;
}

export const numberIn = (id) => (byId(id).value === "" ? null : byId(id).valueAsNumber);

export function saveFile(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
