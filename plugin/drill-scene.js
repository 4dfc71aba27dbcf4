// One throwaway session of a drill. It follows its script, and counts what really happens in the harness.

import { calling, ending, lasting } from "./drill-model.js";
import { notice } from "./messages.js";

/** @import {Request, Step} from "./drill-model.js" */
/** @import {Agent, Context} from "./types.js" */

/**
 * @typedef {object} Script
 * @property {string} root The id of its session.
 * @property {string} standIn The name of a tool that does nothing, and that only this session has.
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
    const jobs = this.#jobs();
    return {
      ...this.#seen,
      isOver: this.#seen.steps > 0 && this.agent?.status === "idle",
      child: state(this.child && [this.child.status === "running"]),
      job: state(jobs.length > 0 ? jobs.map(({ status }) => ["running", "stopping"].includes(status)) : undefined),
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
    if (purpose || !sessionId) return ending();
    const { root, steps, childSteps, answer } = this.#script;
    if (agent.id !== root) this.child = agent;
    const step = agent.id === root ? steps[this.#seen.steps++] : childSteps?.[this.#childSteps++];
    this.#seen.isAnswered ||= JSON.stringify(messages.slice(1)).includes(answer);
    if (step && tools.some(({ name }) => name === step.tool)) return calling(step);
    this.#seen.lacksTool ||= step !== undefined;
    this.#seen.isChildLasting ||= agent.id !== root;
    return childSteps ? lasting(signal) : ending();
  }

  /** The harness ends an agent's sub-agents and jobs with it. */
  async end() {
    for (const agent of [this.child, this.agent])
      agent?.cancel({ kind: "hook", reason: OPENING }, { keepInbox: false });
    await this.#handle?.dispose();
  }

  /** @param {any} tools The registry as this session alone sees it. */
  #equip(tools) {
    tools.register({
      name: this.#script.standIn,
      description: OPENING,
      parameters: { type: "object", properties: { step: { type: "integer" } } },
      output: {
        schema: { type: "string" },
        render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: "text", text }],
      },
      execute: async (/** @type {{step?: number}} */ { step }) => {
        this.#seen.ran++;
        return `Step ${step} is done.`;
      },
    });
    // Where the model is to make its calls from code, the script's calls would be unknown.
    tools.presentAs("native");
  }

  /** @returns {{status: string}[]} */
  #jobs() {
    const owner = this.child?.id;
    /** @type {{owner?: string, status: string}[]} */
    const jobs = (owner && this.#ctx.get("jobs")?.list(owner)) || [];
    return jobs.filter((job) => job.owner === owner);
  }
}

/** @param {boolean[] | undefined} areRunning */
function state(areRunning) {
  return !areRunning ? "none" : areRunning.includes(true) ? "running" : "ended";
}
