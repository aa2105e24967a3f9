// The WebSocket connection to stagefx. Messages are never queued: one that cannot be sent now is dropped.

import { getElement } from "./dom.js";
import { waitForDuration } from "./timers.js";

const RECONNECT_INTERVAL_MS = 400;
const CONNECT_TIMEOUT_MS = 4000;
const HTTP_FORBIDDEN = 403;

const token = new URLSearchParams(location.search).get("token");

/** Return the URL of `path` with the parameters in `query` and this page's access token. */
export function buildUrl(path, query = {}) {
  return `${path}?${new URLSearchParams(token ? { ...query, token } : query)}`;
}

/** A reconnecting client that requests states and camera frames one at a time. */
export class WebSocketClient {
  #options;
  #socket = null;
  #watchdogTimer;
  #isConnected = false;
  #isFramePending = false;

  /**
   * Connect, and call `options.onState`, `options.onFrame` and the optional `options.onDisconnect`.
   * A gap of `options.stateTimeoutMs` between states counts as a disconnection, because an unplugged
   * cable closes no socket.
   */
  constructor(options) {
    this.#options = options;
    document.addEventListener("visibilitychange", () => this.#requestFrame());
    this.#connect();
  }

  /** Send `message` as JSON if the connection is open, and return whether it was sent. */
  send(message) {
    const isOpen = this.#isConnected && this.#socket.readyState === WebSocket.OPEN;
    if (isOpen) this.#socket.send(JSON.stringify(message));
    return isOpen;
  }

  #connect() {
    const socket = new WebSocket(`ws://${location.host}${buildUrl("/feed")}`);
    socket.onopen = () => socket.send(JSON.stringify({ want: "state" }));
    socket.onclose = () => this.#handleDisconnect();
    socket.onmessage = ({ data }) =>
      data instanceof Blob ? this.#handleFrame(data) : this.#handleState(data);
    this.#socket = socket;
    this.#resetWatchdog(CONNECT_TIMEOUT_MS);
  }

  #requestFrame() {
    if (!this.#isFramePending && !document.hidden) this.#isFramePending = this.send({ want: "frame" });
  }

  #handleState(json) {
    const isFirstState = !this.#isConnected;
    this.#setConnected(true);
    this.#resetWatchdog(this.#options.stateTimeoutMs);
    this.send({ want: "state" });
    this.#options.onState(JSON.parse(json), isFirstState);
    if (isFirstState) this.#requestFrame();
  }

  async #handleFrame(jpeg) {
    try {
      this.#options.onFrame(await createImageBitmap(jpeg));
    } finally {
      this.#isFramePending = false;
      this.#requestFrame();
    }
  }

  #resetWatchdog(timeoutMs) {
    clearTimeout(this.#watchdogTimer);
    this.#watchdogTimer = setTimeout(() => this.#handleDisconnect(), timeoutMs);
  }

  #handleDisconnect() {
    clearTimeout(this.#watchdogTimer);
    this.#socket.onopen = this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#isFramePending = false;
    this.#setConnected(false);
    this.#options.onDisconnect?.();
    this.#reconnectWhenAvailable();
  }

  // Browsers back off between failed WebSocket connections, so the server is polled with HTTP requests.
  async #reconnectWhenAvailable() {
    let response;
    do {
      await waitForDuration(RECONNECT_INTERVAL_MS);
      const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
      response = await fetch(buildUrl("/"), { method: "HEAD", signal }).catch(() => null);
      getElement("expired").hidden = response?.status !== HTTP_FORBIDDEN;
    } while (!response?.ok);
    this.#connect();
  }

  #setConnected(isConnected) {
    this.#isConnected = isConnected;
    getElement("lost").hidden = isConnected;
    document.body.classList.toggle("disconnected", !isConnected);
  }
}
