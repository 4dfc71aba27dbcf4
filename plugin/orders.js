// What the judge has done outside a hook.

import { warn } from "./judge-process.js";
import { notice } from "./messages.js";

/** @import {JudgeProcess} from "./judge-process.js" */
/** @import {Agent, Context} from "./types.js" */

/**
 * @param {Context} ctx
 * @param {JudgeProcess} judge
 */
export function obey(ctx, judge) {
  /**
   * @param {string} type
   * @param {(agent: Agent, order: any) => void} carryOut
   */
  const on = (type, carryOut) =>
    judge.on(type, (order) => {
      const agent = ctx.get("agents").get(order.agent);
      if (agent) carryOut(agent, order);
    });
  on("cancel", (agent, { reason, then }) => {
    agent.cancel({ kind: "hook", reason }, { keepInbox: true });
    if (then) agent.followup(notice(agent, then));
  });
  on("steer", (agent, { text }) => agent.steer(notice(agent, text)));
  on("remove", (agent, { message }) => agent.inbox.remove(message));
  on("kill-job", (agent, { job }) => {
    try {
      ctx.get("jobs")?.kill(job, agent.id, "the run was stopped");
    } catch (error) {
      warn(`the job ${job} could not be ended: ${error}`);
    }
  });
  on("resume-goal", (agent, { id, revision }) => ctx.get("goals")?.resume(agent, { id, revision }));
}
