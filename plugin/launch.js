// Has `dsh-watch` start its daemon. That command also replaces a daemon that is frozen or older.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

/** @import {Config} from "./types.js" */

/**
 * @typedef {object} Place
 * @property {string} socket The path at which the daemon listens.
 * @property {object} files The settings files of this harness, in the form that the daemon wants back.
 */

const NAME = "dsh-watch";
/** Where pipx, uv and cargo put programs. A service's `PATH` often lacks these. */
const IN_HOME = [".local/bin", ".cargo/bin"];
/** The command gives up by itself before this. */
const PATIENCE_MS = 20_000;

/**
 * The command passes only a stated list of variables on, so the daemon gets none of the harness's keys.
 * @param {Config} config
 * @param {AbortSignal} signal Ends the command, but not a daemon that it has started.
 * @returns {Promise<Place>} It rejects with a reason that a person can read.
 */
export function launchDaemon(config, signal) {
  const command = findBinary(config.command);
  const options = { env: { ...process.env, ...config.env }, timeout: PATIENCE_MS, signal };
  return new Promise((resolve, reject) => {
    execFile(command, ["daemon", "start"], options, (error, stdout, stderr) => {
      if (error) return reject(new Error(failure(command, error, stderr)));
      try {
        const { socket, files } = JSON.parse(stdout);
        if (isAbsolute(socket)) return resolve({ socket, files });
      } catch {
        // It is reported below, like a path that is no path.
      }
      reject(new Error(`${command} names no daemon; \`dsh-watch plugin install\` mends that`));
    });
  });
}

/**
 * @param {string} command
 * @param {import("node:child_process").ExecFileException} error
 * @param {string} stderr
 */
function failure(command, { code, signal, message }, stderr) {
  if (typeof code === "string") return `cannot run ${command} (${message}); \`dsh-watch plugin install\` mends that`;
  const said = stderr.replace(`${NAME}: `, "").replaceAll("\n", " ").trim().replace(/\.$/, "");
  return said || `${command} daemon start ended (${signal ?? `exit ${code}`})`;
}

/**
 * An upgrade may have moved the binary.
 * @param {string | undefined} installed The binary that installed the plugin. A bundle names none.
 * @returns {string} Where none exists, the one that was expected.
 */
function findBinary(installed) {
  const expected = installed ?? process.env.DSH_WATCH_BIN;
  if (expected && (!isAbsolute(expected) || existsSync(expected))) return expected;
  const { PATH = "", HOME = "" } = process.env;
  // A relative folder could be a workspace, where the agent writes.
  const folders = [...PATH.split(delimiter), ...IN_HOME.map((folder) => join(HOME, folder))].filter(isAbsolute);
  return folders.map((folder) => join(folder, NAME)).find(existsSync) ?? expected ?? NAME;
}
