// Tells the daemon what waits for a person, and ends a request when its countdown has run out.

import { randomUUID } from "node:crypto";

import { OWN_QUESTION, hasQuestionHook } from "./cards.js";

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Runs} from "./runs.js" */
/** @import {Agent, Context} from "./types.js" */

/** @typedef {{agent?: Agent, signal?: AbortSignal, questions?: {id: string}[], toolName?: string, callId?: string, reason?: string}} Request */

const ASKING_TOOLS = ["ask_user_question", "exit_plan_mode"];
const TIMEOUT = { name: "UserQuestionError", code: "ASK_TIMEOUT" };

export class Requests {
  /** @type {Map<string, {opened: {root: string}, expire: (words: string) => void}>} */
  #waiting = new Map();
  #ctx;
  #daemon;
  #runs;

  /**
   * @param {Context} ctx
   * @param {DaemonLink} daemon
   * @param {Runs} runs
   */
  constructor(ctx, daemon, runs) {
    this.#ctx = ctx;
    this.#daemon = daemon;
    this.#runs = runs;
    daemon.on("expire", ({ id, words }) => this.#waiting.get(id)?.expire(words));
    daemon.on("up", () => [...this.#waiting.keys()].forEach((id) => this.#announce(id)));
  }

  register() {
    const timeOut = (/** @type {string} */ message) => {
      throw Object.assign(new Error(message), TIMEOUT);
    };
    return [
      this.#ctx.on("user-questions/request", (request, next) => this.#watch(request, next, timeOut), { prepend: true }),
      this.#ctx.on("tools/execute", (exec, next) => this.#watchCall(exec, next), { prepend: true }),
      this.#ctx.on("approval/request", (request, next) => this.#watch(request, next, () => "rejected"), {
        prepend: true,
      }),
    ];
  }

  /** @param {string} root */
  isBusyWith(root) {
    return [...this.#waiting.values()].some(({ opened }) => opened.root === root);
  }

  /**
   * Where questions pass no hook, the call that asks one is timed instead.
   * @param {Request & {name: string, arguments: any}} exec
   * @param {() => Promise<unknown>} next
   */
  #watchCall(exec, next) {
    if (!ASKING_TOOLS.includes(exec.name) || hasQuestionHook(this.#ctx)) return next();
    const plan = { id: "plan", question: "Approve this plan?", intent: { kind: "plan-review" } };
    const timedOut = (/** @type {string} */ text) => ({
      isError: true,
      content: [{ type: "text", text }],
      error: { message: text, info: TIMEOUT },
    });
    return this.#watch(exec, next, timedOut, { questions: exec.arguments?.questions ?? [plan], callId: exec.callId });
  }

  /**
   * @param {Request} request
   * @param {() => Promise<unknown>} next
   * @param {(words: string) => unknown} expired What the asker gets instead of an answer.
   * @param {Request} [about] What is asked.
   */
  async #watch(request, next, expired, about = request) {
    const { agent, signal } = request;
    const { questions, toolName, callId, reason } = about;
    if (!agent || String(questions?.[0]?.id).startsWith(OWN_QUESTION)) return next();
    // The daemon keeps these ids beside those of the wire, and of other harnesses.
    const id = `plugin-${randomUUID()}`;
    const root = this.#runs.rootOf(agent.session);
    // Clients drop their card when the request's signal aborts, and the asker's own signal must stay untouched.
    const withdraw = new AbortController();
    Reflect.set(request, "signal", AbortSignal.any([withdraw.signal, ...(signal ? [signal] : [])]));
    const expiry = new Promise((expire) => {
      const opened = {
        type: "request",
        id,
        root,
        agent: agent.id,
        time: Date.now(),
        request: { questions, toolName, callId, reason },
      };
      this.#waiting.set(id, { opened, expire });
    });
    this.#announce(id);
    try {
      return await Promise.race([next(), expiry.then(expired)]);
    } finally {
      withdraw.abort();
      Reflect.set(request, "signal", signal);
      this.#waiting.delete(id);
      this.#daemon.sendNow({ type: "request-closed", root, id });
    }
  }

  /** @param {string} id */
  #announce(id) {
    const opened = this.#waiting.get(id)?.opened;
    if (opened) this.#runs.whenKnown(opened.root, () => this.#waiting.has(id) && this.#daemon.sendNow(opened));
  }
}
