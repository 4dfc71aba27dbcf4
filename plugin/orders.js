// Carries out what the daemon orders outside a hook.

import { deliver, notice } from "./messages.js";
import { warn } from "./warn.js";

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Agent, Context} from "./types.js" */

/**
 * @param {Context} ctx
 * @param {DaemonLink} daemon
 */
export function obey(ctx, daemon) {
  /**
   * @param {string} type
   * @param {(agent: Agent, order: any) => void} carryOut
   */
  const on = (type, carryOut) =>
    daemon.on(type, (order) => {
      const agent = ctx.get("agents").get(order.agent);
      if (agent) carryOut(agent, order);
    });
  on("cancel", (agent, { reason, then }) => {
    agent.cancel({ kind: "hook", reason }, { keepInbox: true });
    if (then) deliver(agent, "followup", notice(agent, then));
  });
  on("steer", (agent, { text }) => deliver(agent, "steer", notice(agent, text)));
  on("remove", (agent, { message }) => agent.inbox.remove(message));
  on("kill-job", (agent, { job }) => {
    try {
      ctx.get("jobs")?.kill(job, agent.id, "the run was stopped");
    } catch (error) {
      warn(`the job ${job} could not be ended: ${error}`);
    }
  });
  on("resume-goal", (agent, { id, revision }) => ctx.get("goals")?.resume(agent, { id, revision }));
  daemon.on("inject", ({ agent: agentId, id, text }) => {
    const agent = ctx.get("agents").get(agentId);
    const allowed = Boolean(agent) && deliver(agent, "inject", notice(agent, text, id));
    daemon.sendNow({ type: "injected", id, agent: agentId, allowed });
  });
}
