const FAMILIES = { apriltag: "AprilTag", aruco: "ArUco" };

export const tagName = ({ family, number }) => `${family}_${number}`;

// `apriltag_7` as people write it; a name that somebody chose stays as it is.
export const tagTitle = (text) =>
  text.replace(/\b(apriltag|aruco)_(\d+)\b/g, (_, family, number) => `${FAMILIES[family]} ${number}`);

export const inOrder = new Intl.Collator("en", { numeric: true }).compare;

export const centimetres = (value) => (Math.round(value * 10) / 10 + 0).toFixed(1).replace("-", "−");

export const millimetres = (value) => `${value.toFixed(value < 1 ? 2 : 1)} mm`;

export const clockTime = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { hourCycle: "h23" });
