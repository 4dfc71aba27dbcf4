// One throwaway session of a drill. It follows its script, and counts what really happens in the harness.

import { calling, ending, lasting } from "./drill-model.js";
import { notice } from "./messages.js";

/** @import {Request, Step} from "./drill-model.js" */
/** @import {Agent, Context} from "./types.js" */

/**
 * @typedef {object} Script
 * @property {string} root The id of its session.
 * @property {string | null} standIn In this session alone, a tool that does nothing takes the place of the one with this name.
 * @property {Step[]} steps
 * @property {Step[] | null} childSteps Those of its sub-agent, if it has one. Then both agents stay at work after their last step.
 * @property {string} answer Words that only an answer to its question brings to the model.
 */

const OPENING = "[dsh-watch] This is a drill. It asks no model, and it removes itself in a few seconds.";

export class Scene {
  /** @type {Agent | undefined} */
  agent;
  /** @type {Agent | undefined} */
  child;
  /** @type {{agent: Agent, dispose: () => Promise<void>} | undefined} */
  #handle;
  #seen = { steps: 0, ran: 0, isChildLasting: false, isAnswered: false, lacksTool: false, error: "" };
  #childSteps = 0;
  #hadJob = false;
  #ending = new AbortController();
  #ctx;
  #script;

  /**
   * @param {Context} ctx
   * @param {Script} script
   */
  constructor(ctx, script) {
    this.#ctx = ctx;
    this.#script = script;
  }

  get progress() {
    const jobs = [this.agent, this.child].flatMap((owner) => (owner ? this.#jobsOf(owner.id) : []));
    // The harness drops the jobs of a sub-agent that has ended.
    this.#hadJob ||= jobs.length > 0;
    const isJobRunning = jobs.some(({ status }) => ["running", "stopping"].includes(status));
    return {
      ...this.#seen,
      isOver: this.#seen.steps > 0 && this.agent?.status === "idle",
      child: life(this.child !== undefined, this.child?.status === "running"),
      job: life(this.#hadJob, isJobRunning),
    };
  }

  /**
   * @param {string} provider
   * @param {string} cwd
   */
  async begin(provider, cwd) {
    try {
      const presets = this.#ctx.get("agentPresets");
      const agentPreset = (await presets?.resolve())?.id;
      const handle = await this.#ctx.get("agents").create({
        sessionId: this.#script.root,
        meta: { cwd, agentPreset },
        agentOptions: { provider, model: "drill" },
        setup: async (/** @type {Context} */ own) => {
          await presets?.mount(own, agentPreset);
          this.#equip(own.get("tools"));
        },
      });
      [this.#handle, this.agent] = [handle, handle.agent];
      // A person's words would get a title, which may be set to come from a real model.
      handle.agent.followup(notice(handle.agent, OPENING));
    } catch (error) {
      this.#seen.error = String(error);
    }
  }

  /**
   * @param {Agent} agent This scene's own, or its sub-agent.
   * @param {Request} request
   */
  reply(agent, { sessionId, purpose, tools = [], messages, signal = AbortSignal.abort() }) {
    // Such as a title, or the review of a call.
    if (purpose || !sessionId || this.#ending.signal.aborted) return ending();
    const { root, steps, childSteps, answer } = this.#script;
    const isOffered = (/** @type {Step} */ step) => tools.some(({ name }) => name === step.tool);
    let step;
    if (agent.id === root) {
      step = steps.filter(isOffered)[this.#seen.steps++];
      this.#seen.lacksTool = !steps.slice(-1).every(isOffered);
      this.#seen.isAnswered ||= JSON.stringify(messages).includes(answer);
    } else {
      this.child = agent;
      step = childSteps?.filter(isOffered)[this.#childSteps++];
      this.#seen.isChildLasting = !step;
    }
    if (step) return calling(step);
    return childSteps ? lasting(AbortSignal.any([signal, this.#ending.signal])) : ending();
  }

  /** The harness cancels an agent that is disposed of, and ends its jobs with it. */
  async end() {
    this.#ending.abort();
    const subagents = this.#ctx.get("subagents");
    const drain = subagents?.drainDescendants ?? subagents?.drainContinuableDescendants;
    try {
      // A sub-agent can stay loaded after its parent has gone.
      if (this.agent) await drain?.call(subagents, [this.agent]);
    } finally {
      await this.#handle?.dispose();
    }
  }

  /** @param {any} tools The registry as this session alone sees it. */
  #equip(tools) {
    // Where the model is to make its calls from code, the script's calls would be unknown.
    tools.presentAs("native");
    if (!this.#script.standIn) return;
    tools.register({
      name: this.#script.standIn,
      description: OPENING,
      parameters: { type: "object", properties: { command: { type: "string" }, description: { type: "string" } } },
      output: {
        schema: { type: "string" },
        render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: "text", text }],
      },
      execute: async (/** @type {{command?: string}} */ { command }) => {
        this.#seen.ran++;
        return `Done: ${command}`;
      },
    });
  }

  /** @param {string} owner */
  #jobsOf(owner) {
    /** @type {{owner?: string, status: string}[]} */
    const jobs = this.#ctx.get("jobs")?.list(owner) ?? [];
    return jobs.filter((job) => job.owner === owner);
  }
}

/**
 * @param {boolean} hasBegun
 * @param {boolean} isRunning
 */
function life(hasBegun, isRunning) {
  return isRunning ? "running" : hasBegun ? "ended" : "none";
}
