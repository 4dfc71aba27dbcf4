// The model of a drill. It says what the daemon's script says, and no request leaves the harness.

import { randomUUID } from "node:crypto";
import { once } from "node:events";

/**
 * @typedef {{tool: string, arguments: object, uncached: number}} Step A reply that makes one call.
 * @typedef {{sessionId?: string, purpose?: string, tools?: {name: string}[], messages: unknown[], signal?: AbortSignal}} Request
 */

/** Small enough for any budget, and cached like the input of healthy work. */
const SLIGHT = { inputTokens: 10, cacheReadTokens: 90, outputTokens: 1 };

/**
 * A provider that the harness knows, and that has no model to pick.
 * @param {string} provider
 * @param {(request: Request) => AsyncIterable<object>} stream
 */
export function adapter(provider, stream) {
  const describe = (/** @type {string} */ model) => ({ provider, id: model, name: model });
  return {
    providerInfo: () => ({ id: provider, name: provider }),
    providerRetryPolicy: () => undefined,
    imageRequestPricing: () => undefined,
    listModels: async () => [],
    resolveModel: async (/** @type {string} */ _, /** @type {string} */ model) => describe(model),
    prepareCall: async (/** @type {string} */ _, /** @type {string} */ model) => ({ model: describe(model), stream }),
    stream,
  };
}

/** @param {Step} step */
export async function* calling({ tool: name, arguments: given, uncached }) {
  const block = { type: "tool-call", id: `call_${randomUUID()}`, name, arguments: JSON.stringify(given) };
  yield { type: "block-start", index: 0, blockType: "tool-call" };
  yield { type: "tool-call-delta", index: 0, id: block.id, name, argumentsDelta: block.arguments };
  yield { type: "block-end", index: 0, block };
  yield { type: "usage", usage: uncached ? { ...SLIGHT, inputTokens: uncached, cacheReadTokens: 0 } : SLIGHT };
  yield { type: "finish", reason: { kind: "tool-calls" } };
}

/** A reply that ends its turn. */
export async function* ending() {
  const text = "Drill";
  yield { type: "block-start", index: 0, blockType: "text" };
  yield { type: "text-delta", index: 0, text };
  yield { type: "block-end", index: 0, block: { type: "text", text } };
  yield { type: "usage", usage: SLIGHT };
  yield { type: "finish", reason: { kind: "stop" } };
}

/**
 * A reply that takes until it is cancelled.
 * @param {AbortSignal} signal
 */
export async function* lasting(signal) {
  if (!signal.aborted) await once(signal, "abort");
  signal.throwIfAborted();
  yield* ending();
}
