// Tells the daemon each run's events: first its past, finished children included, then the rest as it happens.

import { Past, parentOf } from "./past.js";
import { warn } from "./warn.js";

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Told} from "./past.js" */
/** @import {Agent, Context, Session, SessionEvent} from "./types.js" */

/**
 * @typedef {object} Run
 * @property {(Told | (() => void))[]} [queue] While its past is being read: what comes meanwhile.
 * @property {number} ticks How long that read has taken.
 */

/** A minute. A busy harness takes seconds to read a past, so one that takes this long is stuck. */
const READING_TICKS = 120;
const MOVES = ["working-directory/change", "workspace-root/change"];

export class Runs {
  /**
   * What the present daemon knows.
   * @type {Map<string, Run>}
   */
  #known = new Map();
  /** Runs that an earlier daemon had under its eyes, so that nothing in them happened unguarded. */
  #guarded;
  /** @type {WeakMap<Session, string>} */
  #roots = new WeakMap();
  /**
   * The sub-agents of which an event has come.
   * @type {WeakSet<Session>}
   */
  #heard = new WeakSet();
  /** @type {Map<string, number>} */
  #turns = new Map();
  /** Event types that the daemon has no use for. */
  #ignored = new Set();
  #ctx;
  #daemon;
  #past;

  /**
   * @param {Context} ctx
   * @param {DaemonLink} daemon
   * @param {Set<string>} guarded
   * @param {Set<string>} struck The roots of a drill that is being taken away.
   */
  constructor(ctx, daemon, guarded, struck) {
    this.struck = struck;
    this.#guarded = guarded;
    this.#ctx = ctx;
    this.#daemon = daemon;
    this.#past = new Past(ctx);
    daemon.on("hello", ({ ignores }) => (this.#ignored = new Set(ignores)));
    daemon.on("up", () => this.#openWorkingRuns());
    daemon.on("down", () => this.#known.clear());
    daemon.on("tick", () => this.#tick());
  }

  register() {
    return [this.#ctx.on("session/event", (session, event) => this.#onEvent(session, event))];
  }

  /**
   * @param {Session} session
   * @returns {string}
   */
  rootOf(session) {
    let root = this.#roots.get(session);
    if (root === undefined) {
      const parentId = parentOf(session.header);
      const parent = parentId && this.#ctx.get("agents").get(parentId);
      root = parent ? this.rootOf(parent.session) : (parentId ?? session.id);
      this.#roots.set(session, /** @type {string} */ (root));
    }
    return /** @type {string} */ (root);
  }

  /** @param {string} root */
  turnOf(root) {
    return this.#turns.get(root) ?? 0;
  }

  /**
   * @param {string} root
   * @returns {"going" | "stuck" | undefined} How the read of its past stands, if there is one.
   */
  reading(root) {
    const run = this.#known.get(root);
    return run?.queue && (run.ticks < READING_TICKS ? "going" : "stuck");
  }

  /** @param {string} root */
  isBusyWith(root) {
    return this.reading(root) !== undefined;
  }

  /**
   * The run's next event or ask sends its past again. It stays among the guarded runs.
   * @param {string} root
   */
  forget(root) {
    this.#known.delete(root);
    this.#turns.delete(root);
  }

  /**
   * Runs `action` once the daemon knows all that happened in the run so far. Never, if it goes down before.
   * @param {string} root
   * @param {() => void} action
   */
  whenKnown(root, action) {
    if (!this.#daemon.isUp || this.struck.has(root)) return;
    const { queue } = this.#open(root);
    if (queue) queue.push(action);
    else action();
  }

  /**
   * @param {Session} session
   * @param {SessionEvent} event
   */
  #onEvent(session, event) {
    const root = this.rootOf(session);
    if (this.struck.has(root)) return;
    if (root !== session.id && !this.#heard.has(session)) {
      this.#heard.add(session);
      // A sub-agent is sent to its folder while it is set up, which the harness logs and tells no listener.
      const move = session.snapshotEvents?.().findLast(({ type }) => MOVES.includes(type));
      if (move) this.#onEvent(session, { ...move, time: event.time });
    }
    if (event.type === "turn/start" && root === session.id) this.#turns.set(root, event.data.turn);
    if (!this.#daemon.isUp || !this.#isWanted(event)) return;
    // A session that is only being looked at, or set up, needs no daemon yet.
    if (!this.#known.has(root) && event.data?.turn === undefined && event.type !== "agent/inbox/spliced") return;
    const { queue } = this.#open(root);
    if (queue) queue.push({ header: session.header, event });
    else this.#tell("event", root, { header: session.header, event });
  }

  /** A run in a long command logs nothing, and a new daemon must time that command all the same. */
  #openWorkingRuns() {
    /** @type {Agent[]} */
    const agents = this.#ctx.get("agents").list();
    const roots = agents.filter(({ status }) => status === "running").map(({ session }) => this.rootOf(session));
    roots.filter((root) => !this.struck.has(root)).forEach((root) => this.#open(root));
  }

  #tick() {
    for (const [root, run] of this.#known) {
      if (run.queue && ++run.ticks === READING_TICKS) warn(`the harness is stuck reading the past of ${root}`);
    }
  }

  /** @param {SessionEvent} event */
  #isWanted({ type, data }) {
    // Where a reply's pieces are logged they are most of the log, and only their usage matters.
    return type === "assistant/chunk" ? data.chunk?.type === "usage" : !this.#ignored.has(type);
  }

  /** @param {string} root */
  #open(root) {
    let run = this.#known.get(root);
    if (!run) {
      run = { queue: [], ticks: 0 };
      this.#known.set(root, run);
      void this.#load(root, run);
    }
    return run;
  }

  /**
   * @param {string} root
   * @param {Run} run
   */
  async #load(root, run) {
    const past = await this.#past
      .read(root, (event) => this.#isWanted(event))
      .catch((error) => {
        warn(`the past of ${root} can't be read, so its budgets count from now: ${error}`);
        return [];
      });
    if (this.#known.get(root) !== run) return;
    if (this.struck.has(root)) return this.forget(root);
    /** @type {Map<string, number>} */
    const newest = new Map();
    for (const told of past) {
      newest.set(told.header.id, Math.max(told.event.seq, newest.get(told.header.id) ?? 0));
      this.#tell("past", root, told);
    }
    const header =
      this.#ctx.get("agents").get(root)?.session.header ?? past.find(({ header }) => header.id === root)?.header;
    this.#daemon.send({ type: "ready", root, unguarded: !this.#guarded.has(root), cwd: header?.cwd ?? "" });
    this.#guarded.add(root);
    const queue = run.queue ?? [];
    run.queue = undefined;
    for (const item of queue) {
      if (typeof item === "function") item();
      else if (item.event.seq > (newest.get(item.header.id) ?? -1)) this.#tell("event", root, item);
    }
  }

  /**
   * @param {"past" | "event"} type
   * @param {string} root
   * @param {Told} told
   */
  #tell(type, root, { header, event }) {
    // A reply's stream is a second copy of it.
    const lean = event.type === "assistant/message" ? { ...event, data: { ...event.data, stream: undefined } } : event;
    this.#daemon.send({ type, root, agent: header.id, parent: parentOf(header), event: lean });
    // A headless harness exits right after it.
    if (type === "event" && event.type === "turn/end") this.#daemon.flush();
  }
}
