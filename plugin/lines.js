// Splits what the daemon sends into its lines.

/** @import {Socket} from "node:net" */

/**
 * Only a line feed ends a line. Node's `readline` also splits at U+2028, which a JSON string may hold.
 * @param {Socket} socket
 * @param {(line: string) => void} onLine
 */
export function readLines(socket, onLine) {
  let begun = "";
  socket.setEncoding("utf8").on("data", (/** @type {string} */ chunk) => {
    const lines = chunk.split("\n");
    lines[0] = begun + lines[0];
    begun = lines.pop() ?? "";
    lines.forEach((line) => onLine(line));
  });
}
