// What a copy of the plugin that stops leaves to the next one. The two can be of different versions, so fields are
// only ever added.

/** @import {Bill} from "./auxiliary.js" */
/** @import {Verdicts} from "./verdicts.js" */
/** @import {Agent, Message, Question, Session, Standing, Verdict} from "./types.js" */

/**
 * @typedef {object} OpenAsk
 * @property {Agent} agent
 * @property {Question} question
 * @property {AbortSignal} signal
 * @property {boolean} paused The daemon holds it for a person.
 * @property {(verdict: Verdict) => void} settle
 *
 * @typedef {object} Handover
 * @property {OpenAsk[]} asks
 * @property {Map<string, Standing>} standing By root; the empty key is for all other runs.
 * @property {Set<string>} guarded Runs in which nothing has happened unguarded.
 * @property {Set<string>} struck The roots of a drill that is being taken away.
 * @property {WeakMap<Session, Message[]>} unlogged What each coming request carries and its log doesn't hold yet.
 * @property {{verdicts?: Verdicts}} newest One object for all copies, by which an earlier one asks through the newest.
 * @property {Map<string, Bill>} bills The requests that no log has, until a daemon confirms them.
 */

const LEFT = Symbol.for("dsh-watch.handover");
/** Some releases unload a replaced row before they load its successor. */
export const GRACE_MS = 3000;

/**
 * If no copy takes it in time, the plugin was removed, and all that waits goes on.
 * @param {Handover} handover
 */
export function leaveHandover(handover) {
  Reflect.set(globalThis, LEFT, handover);
  const timer = setTimeout(() => {
    if (Reflect.get(globalThis, LEFT) !== handover) return;
    Reflect.deleteProperty(globalThis, LEFT);
    handover.asks.forEach((ask) => ask.settle({ kind: "go" }));
  }, GRACE_MS);
  if (handover.asks.length === 0) timer.unref();
}

/**
 * @param {boolean} isSuccessor Another copy acted until just now.
 * @returns {Handover}
 */
export function takeHandover(isSuccessor) {
  const left = Reflect.get(globalThis, LEFT);
  Reflect.deleteProperty(globalThis, LEFT);
  /** @type {Map<string, Standing>} */
  const standing = new Map();
  // A copy that leaves nothing may have held any run, so steps wait until the new daemon has spoken.
  if (isSuccessor) standing.set("", { waits: true, confirms: [], asksRoutes: false });
  return {
    asks: [],
    standing,
    guarded: new Set(),
    struck: new Set(),
    unlogged: new WeakMap(),
    bills: new Map(),
    newest: {},
    ...left,
  };
}
