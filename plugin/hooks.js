// Notices a hook that the harness doesn't call. Nothing lists its hooks, but its log shows where each was due.

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Context, Hook, Session, SessionEvent} from "./types.js" */

export class Hooks {
  /** @type {Set<Hook>} */
  #lacking = new Set();
  /**
   * What each session is about to ask: `step`, `request`, and the ids of its calls.
   * @type {WeakMap<Session, Set<string>>}
   */
  #due = new WeakMap();
  #ctx;
  #daemon;

  /**
   * @param {Context} ctx
   * @param {DaemonLink} daemon
   */
  constructor(ctx, daemon) {
    this.#ctx = ctx;
    this.#daemon = daemon;
    daemon.on("up", () => this.#tell());
  }

  get lacks() {
    return [...this.#lacking];
  }

  register() {
    return [this.#ctx.on("session/event", (session, event) => this.#onEvent(session, event))];
  }

  /**
   * @param {Session} session
   * @param {Hook} hook
   * @param {string} [callId]
   */
  called(session, hook, callId) {
    this.#due.get(session)?.delete(callId ?? hook);
    if (this.#lacking.delete(hook)) this.#tell();
  }

  /**
   * @param {Session} session
   * @param {SessionEvent} event
   */
  #onEvent(session, { type, data }) {
    const due = this.#due.get(session) ?? new Set();
    this.#due.set(session, due);
    if (type === "turn/start" || type === "step/end") {
      due.clear();
      due.add("step").add("request");
    } else if (type === "step/start") {
      if (due.delete("step")) this.missed("step");
    } else if (type === "assistant/message") {
      if (due.delete("request")) this.missed("request");
    } else if (type === "tool/call") {
      due.add(data.callId);
    } else if (type === "tool/result") {
      // A call can fail before any hook: with an unknown tool, or in a cancelled turn.
      const { source, isError, content } = data.message ?? {};
      if (due.delete(source?.callId) && !isError && !content?.[0]?.isError) this.missed("call");
    }
  }

  /** @param {Hook} hook */
  missed(hook) {
    if (this.#lacking.has(hook)) return;
    this.#lacking.add(hook);
    this.#tell();
  }

  #tell() {
    this.#daemon.sendNow({ type: "hooks", lacks: this.lacks });
  }
}
