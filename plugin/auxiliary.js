// Tells the daemon of the requests to a model that no log has, such as for a title or an automatic review.

import { randomUUID } from "node:crypto";

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Runs} from "./runs.js" */
/** @import {Agent, Context, Route, Session} from "./types.js" */

/** @typedef {Route & {sessionId?: string, purpose?: string, system?: string, messages?: unknown[]}} Request */
/** @typedef {{type: string, text?: string, argumentsDelta?: string, usage?: {inputTokens?: number}}} Chunk */
/** @typedef {{id: string, root: string} & Record<string, unknown>} Bill */

/** A daemon that never comes must not cost the harness its memory. */
const MOST_UNCONFIRMED = 10_000;

export class Auxiliary {
  /**
   * By id: the bills that no daemon has confirmed.
   * @type {Map<string, Bill>}
   */
  #unconfirmed;
  /**
   * Those that the present daemon has been sent.
   * @type {WeakSet<Bill>}
   */
  #sent = new WeakSet();
  /**
   * The sessions that are known to have no step's request out.
   * @type {WeakSet<Session>}
   */
  #answered = new WeakSet();
  #ctx;
  #daemon;
  #runs;

  /**
   * @param {Context} ctx
   * @param {DaemonLink} daemon
   * @param {Runs} runs
   * @param {Map<string, Bill>} unconfirmed An earlier copy of the plugin still adds the requests that it saw begin.
   */
  constructor(ctx, daemon, runs, unconfirmed) {
    this.#unconfirmed = unconfirmed;
    this.#ctx = ctx;
    this.#daemon = daemon;
    this.#runs = runs;
    daemon.on("billed", ({ id }) => unconfirmed.delete(id));
    daemon.on("down", () => (this.#sent = new WeakSet()));
    daemon.on("up", () => this.#send());
    daemon.on("tick", () => this.#send());
  }

  register() {
    return [
      this.#ctx.on("session/event", (session, { type }) => {
        if (type === "step/start") this.#answered.delete(session);
        else if (type === "assistant/message" || type === "turn/end") this.#answered.add(session);
      }),
      this.#ctx.on("llm/stream", (request, next) => {
        const agent = this.#payerOf(request);
        return agent ? this.#meter(agent, request, next()) : next();
      }),
    ];
  }

  /**
   * @param {Request} request
   * @returns {Agent | undefined} Nobody for a step or a compaction, which are logged, and outside any run.
   */
  #payerOf({ sessionId, purpose }) {
    const agents = this.#ctx.get("agents");
    if (purpose === "compaction" || !agents) return undefined;
    const agent = sessionId && agents.get(sessionId);
    if (!agent) return agents.currentInitiator?.();
    return purpose || this.#answered.has(agent.session) ? agent : undefined;
  }

  /**
   * @param {Agent} agent
   * @param {Request} request
   * @param {AsyncIterable<Chunk>} chunks
   */
  async *#meter(agent, { provider, model, system, messages }, chunks) {
    const root = this.#runs.rootOf(agent.session);
    let usage;
    let streamed = 0;
    try {
      for await (const chunk of chunks) {
        if (chunk.type === "usage") usage = chunk.usage;
        if (chunk.type.endsWith("-delta")) streamed += Buffer.byteLength(chunk.text ?? chunk.argumentsDelta ?? "");
        yield chunk;
      }
    } finally {
      // Only an estimate needs the size of a request, which can be that of a whole conversation.
      const sent = usage?.inputTokens ? 0 : Buffer.byteLength(JSON.stringify([system, messages]));
      const [id, route, request] = [randomUUID(), { provider, model }, { usage, sent, streamed }];
      const bill = { type: "bill", id, root, agent: agent.id, time: Date.now(), route, request };
      if (this.#unconfirmed.size < MOST_UNCONFIRMED) this.#unconfirmed.set(id, bill);
      this.#send();
    }
  }

  #send() {
    if (!this.#daemon.isUp) return;
    for (const bill of this.#unconfirmed.values()) {
      if (this.#sent.has(bill)) continue;
      this.#sent.add(bill);
      this.#runs.whenKnown(bill.root, () => this.#daemon.sendNow(bill));
    }
  }
}
