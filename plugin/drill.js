// Puts on the daemon's drill, and takes all of it away again, whoever goes first.

import { mkdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";

import { adapter } from "./drill-model.js";
import { Scene } from "./drill-scene.js";
import { warn } from "./warn.js";

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Request} from "./drill-model.js" */
/** @import {Script} from "./drill-scene.js" */
/** @import {Hooks} from "./hooks.js" */
/** @import {Runs} from "./runs.js" */
/** @import {Agent, Context} from "./types.js" */

/**
 * @typedef {object} Parts
 * @property {DaemonLink} daemon
 * @property {Runs} runs
 * @property {Hooks} hooks
 * @property {Set<string>} struck The roots that are being taken away. The daemon hears no more of them.
 */

const LOOK_EVERY_MS = 25;
/** The harness may cache a session once more after its end, and nothing tells when that is done. */
const LAST_WRITES_MS = 1000;
/** The daemon ends a drill long before. */
const LONGEST_MS = 30_000;

/**
 * @param {Context} ctx
 * @param {Parts} parts
 * @returns {() => void} Ends the drill that is under way.
 */
export function serveDrills(ctx, parts) {
  const { daemon } = parts;
  /** @type {Drill | undefined} */
  let drill;
  const end = () => void drill?.end();
  daemon.on("drill", ({ provider, scenes }) => {
    end();
    drill = new Drill(ctx, parts, provider, scenes);
  });
  daemon.on("strike", end);
  daemon.on("down", end);
  return end;
}

class Drill {
  /** @type {Map<string, Scene>} */
  #scenes;
  /** @type {(() => void)[]} */
  #disposers = [];
  /** By root, the progress that the daemon knows. */
  #told = new Map();
  #isOver = false;
  #begun;
  #folder;
  #ctx;
  #parts;

  /**
   * @param {Context} ctx
   * @param {Parts} parts
   * @param {string} provider It has a random part, and names the drill's folder too.
   * @param {Script[]} scripts
   */
  constructor(ctx, parts, provider, scripts) {
    this.#ctx = ctx;
    this.#parts = parts;
    this.#folder = join(tmpdir(), provider);
    this.#scenes = new Map(scripts.map((script) => [script.root, new Scene(ctx, script)]));
    const [looking, limit] = [setInterval(() => this.#tell(), LOOK_EVERY_MS), setTimeout(() => this.end(), LONGEST_MS)];
    this.#disposers.push(() => [looking, limit].forEach(clearTimeout));
    this.#begun = this.#begin(provider).catch((error) =>
      this.#scenes.forEach((_, root) => parts.daemon.sendNow({ type: "drill", root, progress: { error: `${error}` } })),
    );
  }

  get #agents() {
    return [...this.#scenes.values()].flatMap(({ agent, child }) => [agent ?? [], child ?? []].flat());
  }

  async end() {
    if (this.#isOver) return;
    this.#isOver = true;
    const { daemon, struck } = this.#parts;
    this.#scenes.forEach((_, root) => struck.add(root));
    try {
      await this.#begun;
      await Promise.all([...this.#scenes.values()].map((scene) => scene.end()));
      const removeFiles = this.#fileRemover();
      await removeFiles();
      setTimeout(() => removeFiles().catch(() => {}), LAST_WRITES_MS).unref();
    } catch (error) {
      warn(`a drill could not be taken away: ${error}`);
    }
    this.#disposers.forEach((dispose) => dispose());
    for (const root of this.#scenes.keys()) {
      // As if the daemon had said so: the card of a hold goes, and all else that is kept for a run.
      daemon.emit("hold", { root });
      daemon.emit("finished", { root });
      // A later session with this id is a real one.
      struck.delete(root);
    }
    const gone = () => this.#agents.map(({ id }) => id).filter((id) => !this.#ctx.get("agents").get(id));
    const tell = () => daemon.sendNow({ type: "struck", sessions: gone() });
    // The next daemon may find them in the harness's list before they go.
    if (daemon.isUp) tell();
    else daemon.once("up", tell);
  }

  /** @param {string} provider */
  async #begin(provider) {
    mkdirSync(this.#folder, { mode: 0o700 });
    /** @type {(request: Request, next: () => AsyncIterable<object>) => AsyncIterable<object>} */
    const onStream = (request, next) => this.#reply(request, "called") ?? next();
    const fromAdapter = (/** @type {Request} */ request) => {
      const reply = this.#reply(request, "missed");
      if (!reply) throw new Error(`${provider} is no provider for real work`);
      return reply;
    };
    // The hook also catches the requests that are set to go to a real model, such as a sub-agent's.
    this.#disposers.push(this.#ctx.on("llm/stream", onStream, { prepend: true }));
    this.#disposers.push(this.#ctx.get("llm").registerAdapter([provider], adapter(provider, fromAdapter)));
    await Promise.all([...this.#scenes.values()].map((scene) => scene.begin(provider, realpathSync(this.#folder))));
  }

  /**
   * @param {Request} request
   * @param {"called" | "missed"} hookWas
   * @returns {AsyncIterable<object> | undefined} Nothing for a request that is not the drill's.
   */
  #reply(request, hookWas) {
    const { runs, hooks } = this.#parts;
    const agents = this.#ctx.get("agents");
    /** @type {Agent | undefined} */
    const agent = request.sessionId ? agents.get(request.sessionId) : agents.currentInitiator?.();
    const scene = agent && this.#scenes.get(runs.rootOf(agent.session));
    if (!scene) return undefined;
    if (hookWas === "called") hooks.called(agent.session, "stream");
    else hooks.missed("stream");
    const reply = scene.reply(agent, request);
    this.#tell();
    return reply;
  }

  #tell() {
    for (const [root, { progress }] of this.#isOver ? [] : this.#scenes) {
      if (this.#told.get(root) === JSON.stringify(progress)) continue;
      this.#told.set(root, JSON.stringify(progress));
      this.#parts.daemon.sendNow({ type: "drill", root, progress });
    }
  }

  /**
   * No harness can delete a session. It keeps those of one working folder together, in a folder that is named after it.
   * @returns {() => Promise<void>} It also works once the plugin is unloaded, and can ask for no service.
   */
  #fileRemover() {
    const header = this.#agents[0]?.session.header;
    const log = header && this.#ctx.get("sessionPersistence")?.locate?.(header)?.path;
    const isOurs = (/** @type {string} */ folder) => basename(folder).includes(basename(this.#folder));
    const folders = [this.#folder, ...(log ? [dirname(dirname(log))] : [])];
    const cache = this.#ctx.get("sessionProjectionCache")?.table;
    return async () => {
      folders.filter(isOurs).forEach((folder) => rmSync(folder, { recursive: true, force: true }));
      await Promise.all(this.#agents.map(({ id }) => cache?.delete(id)));
    };
  }
}
