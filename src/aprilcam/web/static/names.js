const FAMILIES = { apriltag: "AprilTag", aruco: "ArUco" };

export const tagName = ({ family, number }) => `${family}_${number}`;

// `apriltag_7` as people write it; a name that somebody chose stays as it is.
export const tagTitle = (text) =>
  text.replace(/\b(apriltag|aruco)_(\d+)\b/g, (_, family, number) => `${FAMILIES[family]} ${number}`);

export const inOrder = new Intl.Collator("en", { numeric: true }).compare;

export const centimetres = (value) => (Math.round(value * 10) / 10 + 0).toFixed(1).replace("-", "−");

export const millimetres = (value) => `${value.toFixed(value < 0.01 ? 3 : value < 1 ? 2 : 1)} mm`;

export const clockTime = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { hourCycle: "h23" });

export const dateAndTime = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export const degrees = (radians) => `${Math.round((radians * 180) / Math.PI) + 0}°`.replace("-", "−");

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// As a stopwatch shows it: 1:05.25.
export function stopwatch(seconds, decimals = 2) {
  const rounded = Number(Math.max(0, seconds).toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}

// The reverse of tagName; null for any other name.
export function tagOf(name) {
  const [, family, number] = /^(apriltag|aruco)_(\d+)$/.exec(name) ?? [];
  return family ? { family, number: Number(number) } : null;
}
