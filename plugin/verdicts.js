// Asks the daemon, asks again after its restart, and follows its standing orders while it is away.

import { warn } from "./warn.js";

/** @import {Cards} from "./cards.js" */
/** @import {OpenAsk} from "./handover.js" */
/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Runs} from "./runs.js" */
/** @import {Agent, Question, Standing, Verdict} from "./types.js" */

/**
 * `ticks` is how long the daemon has owed it a word. A `queued` one waits for a checkpoint, or until other
 * agents' steps are billed.
 * @typedef {OpenAsk & {id: number, root: string, ticks: number, queued?: boolean}} Ask
 */

/** A restart takes a fraction of the first; a first start, replaying a long run or noticing a hang, a few seconds. */
const PATIENCE_TICKS = { down: 3, up: 12 };
/** Where nobody can see the reason, waiting for ever would only hang a script. */
const UNATTENDED_TICKS = 60;

/** @type {Verdict} */
const GO = { kind: "go" };

export class Verdicts {
  /** @type {Map<number, Ask>} */
  #asks = new Map();
  #nextId = 1;
  /** By root; the empty key is for all other runs. */
  #standing;
  /** Runs that a person let go on without the daemon. */
  #waived = new Set();
  #isClosed = false;
  #daemon;
  #runs;
  #cards;
  #hasClients;

  /**
   * @param {DaemonLink} daemon
   * @param {Runs} runs
   * @param {Cards} cards
   * @param {Map<string, Standing>} standing
   * @param {() => boolean} hasClients Whether anyone could see a card.
   */
  constructor(daemon, runs, cards, standing, hasClients) {
    this.#standing = standing;
    this.#daemon = daemon;
    this.#runs = runs;
    this.#cards = cards;
    this.#hasClients = hasClients;
    daemon.on("standing", ({ root, ...standing }) => this.#standing.set(root ?? "", standing));
    daemon.on("verdict", ({ id, ...verdict }) => this.#asks.get(id)?.settle(verdict));
    daemon.on("paused", ({ id, queued }) =>
      Object.assign(this.#asks.get(id) ?? {}, queued ? { queued } : { paused: true }),
    );
    daemon.on("up", () => {
      this.#waived.clear();
      this.#asks.forEach((ask) => this.#put(ask));
    });
    daemon.on("tick", () => this.#tick());
  }

  get isClosed() {
    return this.#isClosed;
  }

  /** @returns {OpenAsk[]} What still waits. */
  close() {
    this.#isClosed = true;
    return [...this.#asks.values()];
  }

  /** @param {string} root */
  isBusyWith(root) {
    return [...this.#asks.values()].some((ask) => ask.root === root);
  }

  /** @param {string} root */
  forget(root) {
    this.#standing.delete(root);
    this.#waived.delete(root);
  }

  /** @param {Agent} agent */
  isAsking(agent) {
    return [...this.#asks.values()].some((ask) => ask.agent === agent);
  }

  /** @param {string} root */
  standing(root) {
    return this.#standing.get(root) ?? this.#standing.get("");
  }

  /**
   * It never rejects: an exception in a hook would fail the turn.
   * @param {Agent} agent
   * @param {Question} question
   * @param {AbortSignal} signal With its abort the verdict is `go`, which the harness then ignores.
   * @returns {Promise<Verdict>}
   */
  ask(agent, question, signal) {
    return new Promise((settle) => this.adopt({ agent, question, signal, paused: false, settle }));
  }

  /**
   * Sees an ask through, be it new or left by an earlier copy of the plugin.
   * @param {OpenAsk} open
   */
  adopt(open) {
    const { agent, signal } = open;
    const root = this.#runs.rootOf(agent.session);
    // A daemon that never ran gave no orders, and a plugin that can't work must not block the harness.
    const neverRan = this.#daemon.trouble !== "" && !this.standing(root);
    // A hook that outlived this copy has nobody to ask. The next copy's late gate stands before its request.
    if (signal.aborted || neverRan || this.#isClosed || this.#runs.struck.has(root)) return open.settle(GO);
    const id = this.#nextId++;
    const withdraw = () => {
      this.#daemon.sendNow({ type: "withdraw", root, id });
      settle(GO);
    };
    const settle = (/** @type {Verdict} */ verdict) => {
      this.#asks.delete(id);
      signal.removeEventListener("abort", withdraw);
      open.settle(verdict);
    };
    const ask = { ...open, id, root, settle, ticks: 0 };
    this.#asks.set(id, ask);
    signal.addEventListener("abort", withdraw);
    this.#put(ask);
  }

  /** @param {Ask} ask */
  #put({ id, root, agent, question, paused }) {
    this.#runs.whenKnown(root, () => {
      if (!this.#asks.has(id)) return;
      this.#daemon.sendNow({ ...question, type: "ask", id, root, agent: agent.id, paused });
    });
  }

  #tick() {
    /** @type {Map<string, string>} */
    const stuck = new Map();
    const { isUp, trouble } = this.#daemon;
    for (const ask of this.#asks.values()) {
      const { root } = ask;
      const reading = this.#runs.reading(root);
      if ((ask.paused || ask.queued) && isUp && !reading) ask.ticks = 0;
      // Until the harness has given the run's past, the daemon hasn't been asked.
      else if (reading !== "going") ask.ticks++;
      if (ask.ticks < (trouble ? PATIENCE_TICKS.down : PATIENCE_TICKS.up)) continue;
      const why = reading
        ? "the harness is still reading this run's past"
        : trouble || "the daemon has not answered yet";
      const verdict = this.#withoutDaemon(ask, why);
      if (verdict) ask.settle(verdict);
      else stuck.set(root, why);
    }
    this.#cards.showDaemonAway(stuck, (root) => this.#waived.add(root));
  }

  /**
   * @param {Ask} ask
   * @param {string} why
   * @returns {Verdict | undefined} Nothing to wait on.
   */
  #withoutDaemon({ root, question, ticks, paused }, why) {
    const standing = this.standing(root);
    if (question.hook === "call") {
      const { tool = "", nested } = question;
      const isUnknown = standing?.confirmsAllBut?.includes(tool) === false;
      const isGated = isUnknown || standing?.confirms.some((glob) => matches(glob, tool));
      return isGated && !nested ? { kind: "confirm" } : GO;
    }
    // A check that nobody judges leaves the run as not checked, which is true.
    if (question.hook === "check") return ticks < UNATTENDED_TICKS && !this.#waived.has(root) ? undefined : GO;
    const waits = paused || (question.hook === "step" && standing?.waits);
    if (!waits || this.#waived.has(root)) return GO;
    if (this.#hasClients() || ticks < UNATTENDED_TICKS) return undefined;
    const reason = `the cost fuse is armed and the daemon is away: ${why}`;
    warn(reason);
    return { kind: "cancel", reason };
  }
}

/**
 * In any letter case, as the daemon matches tool names.
 * @param {string} glob
 * @param {string} name
 */
function matches(glob, name) {
  const pattern = glob
    .replace(/[.+^${}()|[\]\\]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${pattern}$`, "i").test(name);
}
