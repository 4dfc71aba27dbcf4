// Tells the judge each run's events: first its past, finished children included, then the rest as it happens.

import { warn } from "./judge-process.js";

/** @import {JudgeProcess} from "./judge-process.js" */
/** @import {Context, Header, Session, SessionEvent} from "./types.js" */

/** @typedef {{header: Header, event: SessionEvent}} Told */

export class Runs {
  /**
   * What the present judge knows. While a run's past is being read, what comes meanwhile waits in `queue`.
   * @type {Map<string, {queue?: (Told | (() => void))[]}>}
   */
  #known = new Map();
  /** Runs that an earlier judge had under its eyes, so that nothing in them happened unguarded. */
  #guarded = new Set();
  /** @type {WeakMap<Session, string>} */
  #roots = new WeakMap();
  /** @type {Map<string, number>} */
  #turns = new Map();
  /** Event types that the judge has no use for. */
  #ignored = new Set();
  #ctx;
  #judge;

  /**
   * @param {Context} ctx
   * @param {JudgeProcess} judge
   */
  constructor(ctx, judge) {
    this.#ctx = ctx;
    this.#judge = judge;
    judge.on("hello", ({ ignores }) => (this.#ignored = new Set(ignores)));
    judge.on("down", () => this.#known.clear());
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
   * Runs `action` once the judge knows all that happened in the run so far. Never, if it goes down before.
   * @param {string} root
   * @param {() => void} action
   */
  whenKnown(root, action) {
    if (!this.#judge.isUp) return;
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
    if (event.type === "turn/start" && root === session.id) this.#turns.set(root, event.data.turn);
    if (!this.#judge.isUp || !this.#isWanted(event)) return;
    // A session that is only being looked at, or set up, needs no judge yet.
    if (!this.#known.has(root) && event.data?.turn === undefined && event.type !== "agent/inbox/spliced") return;
    const { queue } = this.#open(root);
    if (queue) queue.push({ header: session.header, event });
    else this.#tell("event", root, { header: session.header, event });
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
      run = { queue: [] };
      this.#known.set(root, run);
      void this.#load(root, run);
    }
    return run;
  }

  /**
   * @param {string} root
   * @param {{queue?: (Told | (() => void))[]}} run
   */
  async #load(root, run) {
    const past = await this.#readPast(root).catch((error) => {
      warn(`the past of ${root} can't be read, so its budgets count from now: ${error}`);
      return [];
    });
    if (this.#known.get(root) !== run) return;
    /** @type {Map<string, number>} */
    const newest = new Map();
    for (const told of past) {
      newest.set(told.header.id, Math.max(told.event.seq, newest.get(told.header.id) ?? 0));
      this.#tell("past", root, told);
    }
    this.#judge.send({ type: "ready", root, unguarded: !this.#guarded.has(root) });
    this.#guarded.add(root);
    const queue = run.queue ?? [];
    run.queue = undefined;
    for (const item of queue) {
      if (typeof item === "function") item();
      else if (item.event.seq > (newest.get(item.header.id) ?? -1)) this.#tell("event", root, item);
    }
  }

  /**
   * @param {string} root
   * @returns {Promise<Told[]>} In order of time.
   */
  async #readPast(root) {
    const query = this.#ctx.get("sessionQuery");
    const ids = [root, ...subagents((await query.traceSession(root)).descendants)];
    const logs = await Promise.all(ids.map((id) => query.readSession(id)));
    const own = logs.flatMap(({ session: header, events, inheritedEventCount }) => {
      // A fork opens with a copy of its parent's events, which were billed there.
      const wanted = events
        .slice(inheritedEventCount ?? header.seedLength ?? 0)
        .filter((/** @type {SessionEvent} */ event) => this.#isWanted(event));
      let order = 0;
      // A clock that stepped back must not reorder one log.
      return wanted.map((/** @type {SessionEvent} */ event) => ({
        header,
        event,
        order: (order = Math.max(order, event.time)),
      }));
    });
    return own.sort((a, b) => a.order - b.order);
  }

  /**
   * @param {"past" | "event"} type
   * @param {string} root
   * @param {Told} told
   */
  #tell(type, root, { header, event }) {
    // A reply's stream is a second copy of it.
    const lean = event.type === "assistant/message" ? { ...event, data: { ...event.data, stream: undefined } } : event;
    this.#judge.send({ type, root, agent: header.id, parent: parentOf(header), event: lean });
  }
}

/**
 * A user's fork names a parent too, but is a run of its own.
 * @param {Header} header
 */
function parentOf(header) {
  return header.origin === "subagent" ? header.parentSession : undefined;
}

/**
 * @param {{session: {header: Header}, descendants: any[]}[]} nodes
 * @returns {string[]}
 */
function subagents(nodes) {
  const children = nodes.filter((node) => parentOf(node.session.header));
  return children.flatMap((node) => [node.session.header.id, ...subagents(node.descendants)]);
}
