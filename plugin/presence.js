// Marks this harness as one that has loaded this copy, so that `dsh-watch plugin install` knows whom to wait for.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { warn } from "./warn.js";

/**
 * @param {string | undefined} folder A bundle has none.
 * @returns {() => void} Takes the mark away.
 */
export function markPresence(folder) {
  if (!folder) return () => {};
  const mark = join(folder, String(process.pid));
  const attempt = (/** @type {() => void} */ change) => {
    try {
      change();
    } catch (error) {
      warn(`an upgrade can't tell whether this harness runs, as ${mark} can't be changed: ${error}`);
    }
  };
  attempt(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(mark, "");
  });
  return () => attempt(() => rmSync(mark, { force: true }));
}
