// What each robot is called and coloured. A robot is known by its first tag, so that it outlasts a new name.

import { tagOf, tagTitle } from "./names.js";

const GOLDEN_ANGLE = 137.508;
const LIGHTNESSES = [0.8, 0.7, 0.88];

let registered = new Map();
// Old names stay in it, as poses and events may still carry them.
const keys = new Map();

export function setRoster(robots) {
  registered = new Map(Object.entries(robots));
  const tagsNow = new Set([...registered.values()].flatMap((robot) => robot.tags));
  for (const name of keys.keys()) if (tagOf(name) && !tagsNow.has(name)) keys.delete(name);
  for (const [name, { tags }] of registered) for (const alias of [name, ...tags]) keys.set(alias, tags[0]);
}

export const keyOf = (name) => keys.get(name) ?? name;

export const tagsOf = (name) => registered.get(name)?.tags ?? [keyOf(name)];

export const titleOf = (name) => registered.get(name)?.label || tagTitle(name);

// From the tag alone, so that it is the same on every screen. Neighbouring numbers differ most.
export function colorOf(name) {
  const tag = tagOf(keyOf(name));
  const hashed = () => [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0);
  const number = tag ? tag.number + (tag.family === "aruco" ? 1000 : 0) : hashed();
  return `oklch(${LIGHTNESSES[number % 3]} 0.17 ${((number * GOLDEN_ANGLE) % 360).toFixed(1)})`;
}
