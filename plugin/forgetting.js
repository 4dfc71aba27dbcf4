// Drops what the plugin keeps for a run that the daemon calls finished, so that a harness can run for months.

/** @import {DaemonLink} from "./daemon-link.js" */

/**
 * @typedef {object} Keeper A part that keeps something for each run.
 * @property {(root: string) => boolean} isBusyWith
 * @property {(root: string) => void} [forget]
 */

/**
 * The plugin has the last word, as only it knows what is on its way to the daemon. It says nothing of a run that is
 * busy, and the daemon repeats its message later.
 * @param {DaemonLink} daemon
 * @param {Keeper[]} keepers
 */
export function forgetFinishedRuns(daemon, keepers) {
  daemon.on("finished", ({ root }) => {
    if (keepers.some((keeper) => keeper.isBusyWith(root))) return;
    keepers.forEach((keeper) => keeper.forget?.(root));
    daemon.sendNow({ type: "forget", root });
  });
}
