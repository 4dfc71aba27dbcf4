// Passes long replies on to the daemon while they are written, so that it can cut off one that loops.

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Runs} from "./runs.js" */
/** @import {Context} from "./types.js" */

/** @typedef {{type: string, text?: string, argumentsDelta?: string}} Chunk */

/** Characters that travel together. Most replies are shorter, and cost the daemon nothing. */
const BATCH = 1024;
/** A slow reply must not look like one that hangs. */
const BATCH_MS = 1000;

/**
 * @param {Context} ctx
 * @param {DaemonLink} daemon
 * @param {Runs} runs
 * @returns {() => void} Undoes it.
 */
export function relayStreams(ctx, daemon, runs) {
  /**
   * @param {import("./types.js").Agent} agent
   * @param {AsyncIterable<Chunk>} chunks
   */
  async function* relay(agent, chunks) {
    const root = runs.rootOf(agent.session);
    let unsent = "";
    let sent = Date.now();
    for await (const chunk of chunks) {
      if (chunk.type.endsWith("-delta")) unsent += chunk.text ?? chunk.argumentsDelta ?? "";
      if (unsent.length >= BATCH || (unsent && Date.now() - sent >= BATCH_MS)) {
        const piece = { type: "stream", root, agent: agent.id, text: unsent };
        runs.whenKnown(root, () => daemon.sendNow({ ...piece, isThinking: chunk.type === "reasoning-delta" }));
        unsent = "";
        sent = Date.now();
      }
      yield chunk;
    }
  }

  /**
   * A request with a purpose is for a title or a compaction, and is no step.
   * @param {{sessionId?: string, purpose?: string}} request
   * @param {() => AsyncIterable<Chunk>} next
   */
  function onStream({ sessionId, purpose }, next) {
    const agent = sessionId && !purpose && ctx.get("agents").get(sessionId);
    return agent ? relay(agent, next()) : next();
  }

  return ctx.on("llm/stream", onStream);
}
