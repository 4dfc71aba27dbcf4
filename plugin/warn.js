// Writes a line to the harness's own output.

let last = "";

/**
 * The same line is printed only once in a row, since a fault that lasts is reported at each try.
 * @param {string} text
 */
export function warn(text) {
  if (text !== last) process.stderr.write(`dsh-watch: ${text}\n`);
  last = text;
}
