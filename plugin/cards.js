// Cards that the plugin raises on a run's root, so that any client of the harness can answer them.

import { randomUUID } from "node:crypto";

import { deliver, personsWords } from "./messages.js";

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Agent, Context, Verdict} from "./types.js" */

/** Consoles know our cards by these ids, and no timer ends them. */
export const OWN_QUESTION = "dsh-watch:";
const HOLD = `${OWN_QUESTION}hold`;
const DAEMON_AWAY = `${OWN_QUESTION}daemon-away`;
/** A question with this key is turned into the native approval card. */
const AS_APPROVAL = Symbol("approval");
const PLAN_REASON = "[dsh-watch] Plan gate: one approval covers this turn, its sub-agents included";
const UNLOADED = "it was unloaded before anyone approved";
/** A card that a client dismissed comes back, as the run still waits. */
const RAISE_AGAIN_MS = 15_000;

/** @typedef {{turn: number, waiters: number, withdraw: AbortController, outcome: Promise<string>}} Confirmation */

const nobodyAnswers = () => Promise.resolve("unavailable");

/**
 * @param {string} why
 * @returns {Verdict}
 */
function unapproved(why) {
  return {
    kind: "deny",
    reason: `[dsh-watch] Plan gate: ${why} this call, so it did not run. Say what you plan to do, or do something else.`,
  };
}

/**
 * Without it, questions go straight to one provider.
 * @param {Context} ctx
 */
export function hasQuestionHook(ctx) {
  return !ctx.get("userQuestions")?.registerProvider;
}

export class Cards {
  /** @type {Map<string, {text: string, hold?: number, withdraw: AbortController}>} */
  #questions = new Map();
  /**
   * By root: the card that is up, or the approval that covers its turn.
   * @type {Map<string, Confirmation>}
   */
  #confirmations = new Map();
  #isClosed = false;
  #ctx;
  #daemon;

  /**
   * @param {Context} ctx
   * @param {DaemonLink} daemon
   */
  constructor(ctx, daemon) {
    this.#ctx = ctx;
    this.#daemon = daemon;
    daemon.on("hold", ({ root, text, hold, releases }) =>
      text ? this.#showHold(root, text, hold, releases) : this.#withdraw(root, HOLD),
    );
    // Its answer could reach nobody; the next daemon raises it again.
    daemon.on("down", () => this.#roots(HOLD).forEach((root) => this.#withdraw(root, HOLD)));
  }

  /**
   * The approval service refuses unasked under policy `never` and for sub-agents, so the card is raised past it.
   * That takes the root's own receiver, which the harness hands only to a listener.
   */
  register() {
    const ctx = this.#ctx;
    /**
     * @this {unknown}
     * @param {any} request
     * @param {() => unknown} next
     */
    function redirect(request, next) {
      if (!request[AS_APPROVAL]) return next();
      const approval = { ...request[AS_APPROVAL], agent: request.agent, signal: request.signal };
      return ctx.waterfall(this, "approval/request", approval, nobodyAnswers);
    }
    return [ctx.on("user-questions/request", redirect, { prepend: true })];
  }

  close() {
    this.#isClosed = true;
    [...this.#questions.values(), ...this.#confirmations.values()].forEach(({ withdraw }) => withdraw.abort());
  }

  /** @param {string} root */
  isBusyWith(root) {
    const isConfirming = (this.#confirmations.get(root)?.waiters ?? 0) > 0;
    return isConfirming || [HOLD, DAEMON_AWAY].some((id) => this.#questions.has(`${id} ${root}`));
  }

  /** @param {string} root */
  forget(root) {
    this.#confirmations.delete(root);
  }

  /**
   * The plan gate. Calls that come while the card is up share it.
   * @param {string} root
   * @param {number} turn
   * @param {{agent: Agent, tool: string, callId: string}} call
   * @param {AbortSignal} signal
   * @returns {Promise<Verdict>}
   */
  async confirm(root, turn, call, signal) {
    if (this.#isClosed) return unapproved(UNLOADED);
    const earlier = this.#confirmations.get(root);
    const card =
      earlier && (earlier.turn === turn || earlier.waiters > 0) ? earlier : this.#raiseApproval(root, turn, call);
    card.waiters++;
    const left = new AbortController();
    const aborted = new Promise((resolve) =>
      signal.addEventListener("abort", () => resolve("cancelled"), { signal: left.signal }),
    );
    const outcome = signal.aborted ? "cancelled" : await Promise.race([card.outcome, aborted]);
    left.abort();
    if (--card.waiters === 0) card.withdraw.abort();
    if (outcome === "allowed-once") return { kind: "go" };
    if (outcome === "rejected") return unapproved("the operator did not approve");
    return unapproved(this.#isClosed ? UNLOADED : "nobody could approve");
  }

  /**
   * @param {Map<string, string>} troubles By root: why the run waits for the daemon now.
   * @param {(root: string) => void} waive
   */
  showDaemonAway(troubles, waive) {
    this.#roots(DAEMON_AWAY).forEach((root) => troubles.has(root) || this.#withdraw(root, DAEMON_AWAY));
    for (const [root, trouble] of troubles) {
      const text = `The cost fuse is armed and can't be asked, so this run waits until it can: ${trouble}.`;
      this.#raise(root, DAEMON_AWAY, text, { "Go on unguarded until it is back": () => waive(root) });
    }
  }

  /**
   * @param {string} root
   * @param {string} text
   * @param {number} hold A release names its hold, so that a late answer lifts no later one.
   * @param {{label: string, amount?: number}[]} releases An amount limits the money that the release allows.
   */
  #showHold(root, text, hold, releases) {
    /** @type {Record<string, () => void>} */
    const choices = {};
    for (const { label, amount } of releases) {
      choices[label] = () => this.#daemon.sendNow({ type: "release", root, hold, amount });
    }
    choices["Stop the run"] = () => this.#daemon.sendNow({ type: "stop", root });
    this.#raise(root, HOLD, text, choices, hold);
  }

  /**
   * @param {string} root
   * @param {string} id
   * @param {string} text
   * @param {Record<string, () => void>} choices
   * @param {number} [hold] Another hold gets a card of its own, even in the same words.
   */
  #raise(root, id, text, choices, hold) {
    const shown = this.#questions.get(`${id} ${root}`);
    if (shown?.text === text && shown.hold === hold) return;
    this.#withdraw(root, id);
    const withdraw = new AbortController();
    this.#questions.set(`${id} ${root}`, { text, hold, withdraw });
    const question = {
      id,
      header: "dsh-watch",
      question: text,
      options: Object.keys(choices).map((label) => ({ label })),
    };
    const put = async () => {
      if (withdraw.signal.aborted) return;
      const answer = (await this.#ask(root, { questions: [question], signal: withdraw.signal }))?.answers?.[0];
      const agent = answer?.custom && this.#ctx.get("agents").get(root);
      if (Object.hasOwn(choices, answer?.selected?.[0])) choices[answer.selected[0]]();
      else if (agent) deliver(agent, "steer", personsWords(String(answer.custom)));
      setTimeout(put, RAISE_AGAIN_MS).unref();
    };
    void put();
  }

  /**
   * @param {string} root
   * @param {number} turn
   * @param {{agent: Agent, tool: string, callId: string}} call
   */
  #raiseApproval(root, turn, { agent, tool, callId }) {
    const withdraw = new AbortController();
    const request = { questions: [{ id: `${OWN_QUESTION}plan`, question: PLAN_REASON }], signal: withdraw.signal };
    const approval = { toolName: tool, callId, reason: PLAN_REASON };
    const outcome = hasQuestionHook(this.#ctx)
      ? this.#ask(root, { ...request, [AS_APPROVAL]: approval })
      : this.#askLogged(agent, approval, withdraw.signal);
    /** @type {Confirmation} */
    const card = { turn, waiters: 0, withdraw, outcome };
    this.#confirmations.set(root, card);
    void outcome.then((decided) => {
      const allowed = decided === "allowed-once";
      if (!allowed && this.#confirmations.get(root) === card) this.#confirmations.delete(root);
      if (allowed || decided === "rejected")
        this.#daemon.sendNow({ type: "confirmed", root, agent: agent.id, callId, allowed });
    });
    return card;
  }

  /**
   * @param {string} root
   * @param {object} request
   * @returns {Promise<any>} Nothing where it was dismissed or withdrawn, or can't be asked.
   */
  async #ask(root, request) {
    try {
      const agent = this.#ctx.get("agents").get(root);
      return agent && (await this.#ctx.get("userQuestions").ask({ ...request, agent }));
    } catch {
      return undefined;
    }
  }

  /**
   * A harness without the question hook shows only an approval that is logged, and a log takes one only in mid-turn.
   * So this card is raised on the agent that makes the call.
   * @param {Agent} agent
   * @param {object} approval
   * @param {AbortSignal} signal
   * @returns {Promise<any>}
   */
  async #askLogged(agent, approval, signal) {
    try {
      const id = randomUUID();
      agent.session.append("approval/asked", { id, ...approval });
      const outcome = await this.#ctx.waterfall("approval/request", { ...approval, agent, signal }, nobodyAnswers);
      agent.session.append("approval/decided", { id, outcome });
      return outcome;
    } catch {
      return undefined;
    }
  }

  /** @param {string} id */
  #roots(id) {
    return [...this.#questions.keys()].filter((key) => key.startsWith(`${id} `)).map((key) => key.slice(id.length + 1));
  }

  /**
   * @param {string} root
   * @param {string} id
   */
  #withdraw(root, id) {
    this.#questions.get(`${id} ${root}`)?.withdraw.abort();
    this.#questions.delete(`${id} ${root}`);
  }
}
