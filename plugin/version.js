// Tells the daemon the harness's version, by which it knows whether a drill is due. No feature is chosen by it.

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Context} from "./types.js" */

/**
 * @param {Context} ctx
 * @param {DaemonLink} daemon
 */
export function reportVersion(ctx, daemon) {
  daemon.on("up", async () => daemon.sendNow({ type: "version", text: await readVersion(ctx) }));
}

/**
 * @param {Context} ctx
 * @returns {Promise<string>} Empty where it can't be read.
 */
async function readVersion(ctx) {
  try {
    // From the plugin's own folder, an `import` finds none of the harness's packages.
    return String((await ctx.get("loader").import("@deepseek-ai/dsh-llm")).APP_IDENTITY.version);
  } catch {
    return "";
  }
}
