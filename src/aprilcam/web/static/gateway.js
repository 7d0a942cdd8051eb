// Requests and live feeds, with the token where the gateway wants one.

import { byId, saveFile } from "./dom.js";

const TOKEN_KEY = "aprilcam-token";
const RETRY_MS = 700;
const SIGN_IN_TIMEOUT_MS = 10_000;
let triedAt = -RETRY_MS;

const failure = (kind, message) => Object.assign(new Error(message), { kind });

function hexToken() {
  const bytes = new TextEncoder().encode(sessionStorage.getItem(TOKEN_KEY) ?? "");
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export async function request(path, options = {}) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw failure("Unreachable", "AprilCam is not answering.");
  });
  if (response.ok) return response;
  if (response.status === 401) askForToken();
  const isJson = response.headers.get("Content-Type") === "application/json";
  const { error, message } = isJson ? await response.json() : { message: await response.text() };
  throw failure(error, message);
}

// A link cannot send a token, so the file is fetched first.
export async function download(path, name, options) {
  saveFile(await (await request(path, options)).blob(), name);
}

export const posting = (parameters) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(parameters),
});

export async function call(tool, parameters = {}) {
  return (await request(`api/tools/${tool}`, posting(parameters))).json();
}

function askForToken() {
  if (byId("sign-in").open) return;
  if (sessionStorage.getItem(TOKEN_KEY))
    byId("sign-in-text").textContent = "That token was not accepted. Try again.";
  sessionStorage.removeItem(TOKEN_KEY);
  byId("sign-in").showModal();
}

function keepToken(token) {
  // A header cannot carry other characters, and no real token has them.
  sessionStorage.setItem(TOKEN_KEY, token.trim().replace(/[^!-~]/g, "?"));
}

// A link may carry the token after the #, which browsers never send to a server.
export function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return false;
  keepToken(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

// Waits until the gateway answers and accepts the token. Gives the role, and how commands are typed.
export async function signIn(onUnreachable) {
  for (;;) {
    // Also spaces out reconnections where requests get through and WebSockets do not.
    await new Promise((resolve) => setTimeout(resolve, triedAt + RETRY_MS - performance.now()));
    triedAt = performance.now();
    if (!byId("sign-in").open) {
      try {
        const response = await request("api/session", { signal: AbortSignal.timeout(SIGN_IN_TIMEOUT_MS) });
        return await response.json();
      } catch {
        if (!byId("sign-in").open) onUnreachable();
      }
    }
  }
}

byId("sign-in-form").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("token").value);
  event.target.reset();
  byId("sign-in").close();
});

// One live value. The next is asked for only when this one has been handled, so a slow page skips values.
export class Feed {
  #socket = null;
  #query = null;

  constructor(name, { onValue, onReset = () => {}, onClose = () => {} }) {
    Object.assign(this, { name, onValue, onReset, onClose });
  }

  // Follows what the parameters name, or nothing when they are null.
  follow(parameters) {
    const query = parameters && new URLSearchParams({ ...parameters, paced: 1 }).toString();
    if (query !== this.#query) {
      this.#socket?.close();
      this.#socket = null;
      this.#query = query;
      this.onReset();
    }
    if (query && !this.#socket) this.#open();
  }

  #open() {
    const address = new URL(`ws/${this.name}?${this.#query}`, location.href.replace(/^http/, "ws"));
    const socket = (this.#socket = new WebSocket(address, ["aprilcam", `bearer.${hexToken()}`]));
    socket.binaryType = "arraybuffer";
    const isCurrent = () => socket === this.#socket;
    socket.onmessage = async ({ data }) => {
      try {
        if (isCurrent()) await this.onValue(typeof data === "string" ? JSON.parse(data) : data, isCurrent);
      } finally {
        if (socket.readyState === WebSocket.OPEN) socket.send("next");
      }
    };
    socket.onclose = () => {
      if (!isCurrent()) return;
      this.#socket = null;
      this.onClose();
    };
  }
}
