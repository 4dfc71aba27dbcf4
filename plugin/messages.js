// Messages to a model, and the inbox that holds them.

import { randomUUID } from "node:crypto";

import { warn } from "./warn.js";

/** @import {Agent, Message} from "./types.js" */

/**
 * Context from us. The log stays loadable without the plugin, as this adds no event type.
 * @param {Agent} agent
 * @param {string} text
 * @param {string} [id]
 * @returns {Message}
 */
export function notice(agent, text, id = randomUUID()) {
  // With a kind of our own, no newer harness opens a log of an early format; with `plugin`, format 4 fails the turn.
  const sender = agent.session.header.version < 3 ? { kind: "plugin", plugin: "dsh-watch" } : { kind: "dsh-watch" };
  const source = { ...sender, form: "notice", summary: [...text].slice(0, 100).join("") };
  return { id, role: "user", content: [{ type: "text", text }], source };
}

/**
 * What a person typed into one of our cards.
 * @param {string} text
 * @returns {Message}
 */
export function personsWords(text) {
  const id = randomUUID();
  return {
    id,
    role: "user",
    content: [{ type: "text", text }],
    source: { kind: "user", rpcId: `dsh-watch:say:${id}` },
  };
}

/**
 * An agent that shuts down is still listed, and refuses new messages.
 * @param {Agent} agent
 * @param {"followup" | "steer" | "inject"} way
 * @param {Message} message
 * @returns {boolean} Whether the agent took it.
 */
export function deliver(agent, way, message) {
  try {
    agent[way](message);
    return true;
  } catch (error) {
    const isClosed = /** @type {{code?: string} | undefined} */ (error)?.code === "AGENT_CLOSED";
    if (!isClosed) warn(`the agent ${agent.id} refused a message: ${error}`);
    return false;
  }
}

/**
 * @param {Agent} agent
 * @param {string | undefined} id
 * @returns {Message[]} The message, if it was still in the inbox.
 */
export function takeFromInbox({ inbox }, id) {
  if (id === undefined) return [];
  const found = [...inbox.nextStep, ...inbox.nextTurn].filter((message) => message.id === id);
  inbox.remove(id);
  return found;
}
