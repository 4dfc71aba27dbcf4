// Keeps one connection to the daemon, and speaks JSON lines on it. It has a daemon started whenever none answers.

import { EventEmitter } from "node:events";
import { lstatSync } from "node:fs";
import { connect } from "node:net";

import { launchDaemon } from "./launch.js";
import { readLines } from "./lines.js";
import { warn } from "./warn.js";

/** @import {Socket} from "node:net" */
/** @import {Place} from "./launch.js" */
/** @import {Config} from "./types.js" */

export const PROTOCOL = 2;

const TICK_MS = 500;
/** Counted in ticks, so that a stall of the harness itself isn't blamed on the daemon. */
const SILENT_TICKS = 6;
/** Events that no verdict waits for travel together. */
const BATCH_MS = 25;
const RETRY_MS = { first: 20, last: 2000 };
/** How long the last lines wait for a daemon that doesn't read. Until then they keep the harness from exiting. */
const LAST_LINES_MS = 1000;

/** Emits each of the daemon's messages by its type, and `up`, `down` and `tick`. */
export class DaemonLink extends EventEmitter {
  isUp = false;
  /** Why it isn't up. Empty until the first try has failed. */
  trouble = "";
  /**
   * How the daemon on this connection has introduced itself.
   * @type {{version: string, pid: number} | undefined}
   */
  greeting;
  /** @type {Place | undefined} */
  #place;
  /** @type {Socket | undefined} */
  #socket;
  /** @type {string | undefined} */
  #url;
  #unsent = "";
  #silentTicks = 0;
  #retryMs = RETRY_MS.first;
  /** @type {Record<string, NodeJS.Timeout | undefined>} */
  #timers = {};
  #closing = new AbortController();
  #config;

  /** @param {Config} config */
  constructor(config) {
    super();
    this.#config = config;
  }

  get hasUrl() {
    return this.#url !== undefined;
  }

  start() {
    this.#timers.tick = setInterval(() => this.#tick(), TICK_MS).unref();
    process.on("exit", this.#onExit);
    void this.#launch();
  }

  close() {
    this.#closing.abort();
    process.off("exit", this.#onExit);
    this.removeAllListeners();
    this.#leave();
    Object.values(this.#timers).forEach(clearTimeout);
  }

  /**
   * Only the opening of a connection names the URL, so a new URL takes a new connection.
   * @param {string} url
   */
  setUrl(url) {
    if (url === this.#url) return;
    this.#url = url;
    if (!this.greeting) return;
    this.#leave();
    this.emit("down");
    this.#connect();
  }

  /**
   * Dropped while the daemon is down: the next one is told everything anew.
   * @param {object} message
   */
  send(message) {
    if (!this.isUp) return;
    this.#unsent += `${JSON.stringify(message)}\n`;
    this.#timers.batch ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  /** @param {object} message */
  sendNow(message) {
    if (!this.isUp) return;
    this.#unsent += `${JSON.stringify(message)}\n`;
    this.flush();
  }

  flush() {
    clearTimeout(this.#timers.batch);
    this.#timers.batch = undefined;
    if (this.#unsent) this.#socket?.write(this.#unsent);
    this.#unsent = "";
  }

  /**
   * A connection for a client on the route. It is opened here, so that the client can open it as nothing else.
   * @returns {Socket | undefined} Nothing while the daemon is down.
   */
  connectClient() {
    if (!this.isUp || !this.#place) return undefined;
    const socket = connect(this.#place.socket);
    socket.write(`${JSON.stringify({ open: "route", pid: process.pid })}\n`);
    return socket;
  }

  /** A harness that exits with an error, and has not unloaded its plugins, has crashed. */
  #onExit = (/** @type {number} */ code) => (code === 0 ? this.#leave() : this.flush());

  async #launch() {
    const { signal } = this.#closing;
    let failure;
    try {
      this.#place = await launchDaemon(this.#config, signal);
    } catch (error) {
      failure = /** @type {Error} */ (error).message;
    }
    if (signal.aborted) return;
    // Where our binary is gone or broken, another client may have started a daemon at the same place.
    if (!failure || isOwn(this.#place?.socket)) this.#connect(failure);
    else this.#lose(failure);
  }

  /** @param {string} [launchFailure] It is the better reason if no daemon greets. */
  #connect(launchFailure) {
    const socket = connect(this.#place?.socket ?? "");
    [this.#socket, this.#silentTicks] = [socket, 0];
    /** @param {string} trouble */
    const lose = (trouble) => socket === this.#socket && this.#lose((!this.greeting && launchFailure) || trouble);
    socket.on("error", (error) => lose(this.greeting ? "the daemon ended" : `no daemon answers (${error.message})`));
    socket.on("close", () => lose("the daemon ended"));
    readLines(socket, (line) => socket === this.#socket && this.#receive(line));
  }

  /** @param {string} line */
  #receive(line) {
    this.#silentTicks = 0;
    try {
      const message = JSON.parse(line);
      if (!this.greeting) return this.#open(message);
      if (message.type === "incompatible") return this.#lose(message.reason);
      if (message.type === "warn") return warn(message.text);
      if (message.type === "verdict" || message.type === "pong") this.#retryMs = RETRY_MS.first;
      this.emit(message.type, message);
      if (message.type === "hello") {
        [this.isUp, this.trouble] = [true, ""];
        this.emit("up");
      }
    } catch (error) {
      warn(`a message of the daemon was not carried out: ${error}`);
    }
  }

  /** @param {{version: string, pid: number}} greeting */
  #open(greeting) {
    this.greeting = greeting;
    const opening = {
      open: "plugin",
      protocol: PROTOCOL,
      pid: process.pid,
      started: Math.round(performance.timeOrigin),
      location: this.#url ? { url: this.#url } : null,
      files: this.#place?.files,
    };
    this.#socket?.write(`${JSON.stringify(opening)}\n`);
  }

  #tick() {
    // The next launch kills a daemon that is frozen.
    if (this.#socket && ++this.#silentTicks > SILENT_TICKS) this.#lose("the daemon stopped answering");
    if (this.#silentTicks > 1) this.sendNow({ type: "ping" });
    this.emit("tick");
  }

  /** Ends the connection on purpose, so that the daemon reports no crash. */
  #leave() {
    const socket = this.#socket;
    if (socket && this.greeting) {
      socket.end(`${this.#unsent}${JSON.stringify({ type: "bye" })}\n`).unref();
      setTimeout(() => socket.destroy(), LAST_LINES_MS).unref();
    } else {
      socket?.destroy();
    }
    this.#forgetConnection();
  }

  /** @param {string} trouble */
  #lose(trouble) {
    this.#socket?.destroy();
    this.#forgetConnection();
    this.trouble = trouble;
    warn(trouble);
    this.#timers.retry = setTimeout(() => this.#launch(), this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, RETRY_MS.last);
    this.emit("down");
  }

  #forgetConnection() {
    [this.#socket, this.greeting, this.isUp, this.#unsent] = [undefined, undefined, false, ""];
  }
}

/**
 * The opening holds the harness's token, and a socket can be in a folder that all users share.
 * @param {string | undefined} path
 */
function isOwn(path) {
  try {
    return path !== undefined && lstatSync(path).uid === process.getuid?.();
  } catch {
    return false;
  }
}
