// Runs the operator's check where the daemon orders it: when a root agent wants to end its turn, or to complete its goal.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { GRACE_MS } from "./handover.js";
import { deliver, notice } from "./messages.js";

/** @import {Runs} from "./runs.js" */
/** @import {Verdicts} from "./verdicts.js" */
/** @import {Agent, CheckOrder, Context, Question, Verdict} from "./types.js" */

/** The daemon keeps less. It needs some more to find a secret that begins before its part. */
const OUTPUT_SENT = 16_000;
/** The longest wait that a timer takes. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class Checks {
  #ctx;
  #runs;
  #newest;

  /**
   * @param {Context} ctx
   * @param {Runs} runs
   * @param {{verdicts: Verdicts}} newest Those of the plugin's newest copy, since a check can outlast an upgrade.
   */
  constructor(ctx, runs, newest) {
    this.#ctx = ctx;
    this.#runs = runs;
    this.#newest = newest;
  }

  register() {
    const beforeEnd = async (/** @type {{agent: Agent, signal: AbortSignal}} */ { agent, signal }) => {
      const { kind, reason = "" } = await this.#check(agent, false, signal);
      if (kind === "deny") deliver(agent, "steer", notice(agent, reason));
    };
    return [this.#ctx.on("agent/turn-stopping", beforeEnd)];
  }

  /**
   * @param {Agent} agent
   * @param {AbortSignal} signal
   * @returns {Promise<Verdict>} `go` or `deny`.
   */
  async beforeGoalIsComplete(agent, signal) {
    const { kind, reason } = await this.#check(agent, true, signal);
    // A goal that is still armed would begin its next round.
    if (kind === "cancel") agent.cancel({ kind: "hook", reason }, { keepInbox: true });
    return { kind: kind === "go" ? "go" : "deny", reason };
  }

  /**
   * @param {Agent} agent
   * @param {boolean} completesGoal
   * @param {AbortSignal} signal
   * @returns {Promise<Verdict>}
   */
  async #check(agent, completesGoal, signal) {
    const root = this.#runs.rootOf(agent.session);
    if (root !== agent.id || !this.#newest.verdicts.standing(root)?.checks) return { kind: "go" };
    const { check } = await this.#ask(agent, { hook: "check", completesGoal }, signal);
    if (!check) return { kind: "go" };
    const outcome = await this.#run(agent, check, signal).catch((error) => ({
      problem: "not-started",
      output: String(error),
    }));
    return this.#ask(agent, { hook: "check", ran: { id: randomUUID(), command: check.command, ...outcome } }, signal);
  }

  /**
   * @param {Agent} agent
   * @param {Question} question
   * @param {AbortSignal} signal
   */
  async #ask(agent, question, signal) {
    if (this.#newest.verdicts.isClosed) await sleep(GRACE_MS);
    return this.#newest.verdicts.ask(agent, question, signal);
  }

  /**
   * It goes through the harness's own shell with the session's policy, and so has the rights of the agent's commands.
   * @param {Agent} agent
   * @param {CheckOrder} order
   * @param {AbortSignal} turnSignal
   */
  async #run({ session }, { command, timeoutMs }, turnSignal) {
    const shell = this.#ctx.get("shell");
    const sandboxPolicy = await this.#ctx.get("sandboxPolicy")?.resolve({ session });
    // The shell's own limit can't be over 10 minutes.
    const expiry = timeoutMs > 0 ? [AbortSignal.timeout(Math.min(timeoutMs, LONGEST_TIMER_MS))] : [];
    const spec = shell.resolve({
      command: `exec 2>&1\n${command}`,
      workdir: sandboxPolicy?.workspaceRoot ?? session.header.cwd,
      onExpiry: "none",
      signal: AbortSignal.any([turnSignal, ...expiry]),
      sandboxPolicy,
    });
    const job = await (shell.execute ? shell.execute(spec) : shell.start(spec));
    await job.done;
    const output = job.readOutput().delta.slice(-OUTPUT_SENT);
    if (expiry[0]?.aborted && job.status === "killed") return { output, problem: "timed-out" };
    const hasRun = !job.sandbox?.runnerFailed && (job.exitCode !== null || job.signal !== null);
    return hasRun ? { output, exit: job.exitCode } : { output, problem: "not-started" };
  }
}
