// Tells the daemon the harness's version, by which it knows whether a drill is due. No feature is chosen by it.

import { createRequire } from "node:module";
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";

/** @import {DaemonLink} from "./daemon-link.js" */

const PACKAGE = "@deepseek-ai/dsh-llm";

/** @param {DaemonLink} daemon */
export function reportVersion(daemon) {
  daemon.on("up", async () => daemon.sendNow({ type: "version", text: await readVersion() }));
}

/** @returns {Promise<string>} Empty where it can't be read. */
async function readVersion() {
  try {
    // The package is the harness's own, so it is looked for from the harness's program.
    const path = createRequire(realpathSync(process.argv[1])).resolve(PACKAGE);
    return String((await import(pathToFileURL(path).href)).APP_IDENTITY.version);
  } catch {
    return "";
  }
}
