// The three places where the harness waits for a verdict: before a step, before its request, before a call.

import { deliver, notice, takeFromInbox } from "./messages.js";
import { warn } from "./warn.js";

/** @import {Cards} from "./cards.js" */
/** @import {Checks} from "./checks.js" */
/** @import {Hooks} from "./hooks.js" */
/** @import {LateGate} from "./late-gate.js" */
/** @import {Runs} from "./runs.js" */
/** @import {Verdicts} from "./verdicts.js" */
/** @import {Agent, Context, Message, Route, Session, Verdict} from "./types.js" */

const FIRST = { prepend: true };

/**
 * @param {Context} ctx
 * @param {{verdicts: Verdicts, cards: Cards, runs: Runs, hooks: Hooks, lateGate: LateGate, checks: Checks}} parts
 * @param {WeakMap<Session, Message[]>} unlogged What each session's coming request carries and its log doesn't hold yet.
 * @returns {(() => void)[]}
 */
export function registerGates(ctx, { verdicts, cards, runs, hooks, lateGate, checks }, unlogged) {
  /**
   * It waits before `next`, since automatic compaction runs in there and costs money too.
   * @param {{agent: Agent, step: number, messages: Message[], signal: AbortSignal, modelSelection?: Route}} payload
   * @param {() => Promise<any>} next
   */
  async function beforeStep({ agent, step, messages, signal, modelSelection }, next) {
    hooks.called(agent.session, "step");
    const owed = lateGate.stepBegins(agent);
    const verdict = await verdicts.ask(agent, { hook: "step" }, signal);
    if (endsTurn(agent, verdict, signal, messages)) return { kind: "reject" };
    const isKept = (/** @type {Message} */ message) => message.id !== verdict.drop && message.id !== verdict.requeue;
    const queued = messages.find((message) => message.id === verdict.requeue);
    if (queued) agent.inbox.prepend("next-turn", queued);
    if (step === 1 && messages.length > 0 && !messages.some(isKept)) return { kind: "enter", messages: [] };
    // A harness that has fixed the step's route by now may not ask before the request.
    if (modelSelection) {
      hooks.called(agent.session, "request");
      if (await endsAtRoute(agent, modelSelection, signal, messages.filter(isKept))) return { kind: "reject" };
    }
    const decision = await next();
    if (decision.kind !== "enter") return decision;
    const taken = takeFromInbox(agent, verdict.take);
    unlogged.set(agent.session, [...messages.filter(isKept), ...taken]);
    const notices = [...owed, ...(verdict.notices ?? [])].map((text) => notice(agent, text));
    return { ...decision, messages: [...decision.messages.filter(isKept), ...taken, ...notices] };
  }

  /**
   * @param {{agent: Agent, signal: AbortSignal}} payload
   * @param {() => Promise<Route>} next
   */
  async function beforeRequest({ agent, signal }, next) {
    hooks.called(agent.session, "request");
    const config = await next();
    const claimed = unlogged.get(agent.session) ?? [];
    unlogged.delete(agent.session);
    await endsAtRoute(agent, config, signal, claimed);
    return config;
  }

  /**
   * @param {Agent} agent
   * @param {Route} route
   * @param {AbortSignal} signal
   * @param {Message[]} claimed
   */
  async function endsAtRoute(agent, { provider, model }, signal, claimed) {
    if (!verdicts.standing(runs.rootOf(agent.session))?.asksRoutes) return false;
    const verdict = await verdicts.ask(agent, { hook: "request", route: { provider, model } }, signal);
    return endsTurn(agent, verdict, signal, claimed);
  }

  /**
   * @param {{agent?: Agent, name: string, callId: string, arguments?: any, parent?: unknown, signal: AbortSignal}} exec
   * @param {() => Promise<any>} next
   */
  async function beforeCall({ agent, name: tool, callId, arguments: given, parent, signal }, next) {
    if (!agent) return next();
    hooks.called(agent.session, "call", callId);
    let verdict = await verdicts.ask(agent, { hook: "call", callId, tool, nested: parent !== undefined }, signal);
    if (verdict.kind === "confirm") {
      const root = runs.rootOf(agent.session);
      verdict = await cards.confirm(root, runs.turnOf(root), { agent, tool, callId }, signal);
      // The checkpoint comes only now, so that what a person edits while the card is up is not taken for the run's.
      if (verdict.kind === "go") await verdicts.ask(agent, { hook: "approved", callId, tool }, signal);
    }
    if (verdict.kind === "go" && tool === "update_goal" && given?.action === "complete") {
      verdict = await checks.beforeGoalIsComplete(agent, signal);
    }
    if (verdict.kind !== "deny") return next();
    return { kind: "deny", reason: verdict.reason, info: { name: "DshWatchDenied", code: "DENIED" } };
  }

  return [
    // Some releases log a step's messages before they ask about its request.
    ctx.on("session/event", (session, { type }) => type === "user/message" && unlogged.delete(session)),
    ctx.on("agent/pre-step", beforeStep, FIRST),
    ctx.on("agent/request", beforeRequest, FIRST),
    ctx.on("tools/pre-execute", beforeCall, FIRST),
  ];
}

/**
 * Ends the turn if the daemon or anyone else says so. What its step had claimed goes back into the inbox.
 * A cancel, unlike a rejected step, also disarms a goal.
 * @param {Agent} agent
 * @param {Verdict} verdict
 * @param {AbortSignal} signal
 * @param {Message[]} claimed
 */
export function endsTurn(agent, verdict, signal, claimed) {
  if (verdict.kind !== "cancel" && !signal.aborted) return false;
  putBack(agent, claimed);
  if (verdict.kind === "cancel") {
    agent.cancel({ kind: "hook", reason: verdict.reason }, { keepInbox: true });
    // A cancel parks the inbox; only a message that is sent after it wakes the agent.
    const refused = takeFromInbox(agent, verdict.wake).filter((message) => !deliver(agent, "followup", message));
    putBack(agent, refused);
  }
  return true;
}

/**
 * @param {Agent} agent
 * @param {Message[]} messages
 */
function putBack(agent, messages) {
  try {
    messages.toReversed().forEach((message) => agent.inbox.prepend("next-step", message));
  } catch (error) {
    warn(`a claimed message could not be put back: ${error}`);
  }
}
