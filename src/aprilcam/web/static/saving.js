// Finished drawings on their way to the daemon. They stay in the picture until it has them.

import { call } from "./gateway.js";
import { ask } from "./prompts.js";

const RETRY_MS = 1000;
const PASSING_FAILURES = ["Unreachable", "ConnectionFailed", "rate_limited"];

export class Outbox {
  waiting = [];
  #last = Promise.resolve();

  constructor(onChange) {
    this.onChange = onChange;
  }

  // One at a time, because a race takes gates in the order in which they were drawn.
  // `ifExists` is "rename", or "refuse" to ask the user.
  save(playfield, annotation, ifExists) {
    const entry = { playfield, annotation };
    this.waiting.push(entry);
    this.onChange();
    const saved = this.#last
      .then(() => send(entry, ifExists))
      .finally(() => {
        this.waiting = this.waiting.filter((it) => it !== entry);
        this.onChange();
      });
    this.#last = saved.catch(() => {});
    return saved;
  }
}

// The daemon ignores a drawing that it already has, so sending it again is safe.
async function send(entry, ifExists) {
  for (;;) {
    try {
      return await call("add_annotation", { ...entry, if_exists: ifExists });
    } catch (error) {
      if (error.kind === "NameTaken") {
        const question = `There is already a drawing called “${entry.annotation.id}”.`;
        ifExists = (await ask(question, "Replace it", "Keep both")) ? "replace" : "rename";
      } else if (PASSING_FAILURES.includes(error.kind)) {
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      } else throw error;
    }
  }
}
