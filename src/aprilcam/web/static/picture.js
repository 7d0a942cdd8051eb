// The camera's pictures as they arrive, and whether the one on show is live.

const WAIT_MS = 1000;
const SILENCE_MS = 3000;

export class Picture {
  #stamp = null;
  #arrivedAt = -Infinity;

  constructor(stage) {
    this.stage = stage;
  }

  get isLive() {
    return performance.now() - this.#arrivedAt < SILENCE_MS;
  }

  // Poses outrun pictures. The marks wait for the picture, or they would look like a tracking error.
  get moment() {
    return performance.now() - this.#arrivedAt < WAIT_MS ? this.#stamp : Infinity;
  }

  // A message is the capture time, as a little-endian double, and then a JPEG. null means that the feed
  // starts afresh; it may then begin with the picture that was shown last.
  async show(message, isCurrent) {
    if (!message) return void (this.#arrivedAt = -Infinity);
    const stamp = new DataView(message).getFloat64(0, true);
    await this.stage.showPicture(new Blob([new Uint8Array(message, 8)]), isCurrent);
    if (isCurrent() && stamp !== this.#stamp) [this.#stamp, this.#arrivedAt] = [stamp, performance.now()];
  }
}
