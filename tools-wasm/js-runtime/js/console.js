/** `text` and `console`, which both add a line to the program's output. */

import { define, native } from "./native.js";
import { show } from "./show.js";

/**
 * Half of a surrogate pair has no UTF-8 form, so it is spelt out.
 * @param {string} text
 */
export function wellFormed(text) {
  if (text.isWellFormed()) {
    return text;
  }
  return text.replace(/[\ud800-\udfff]/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
}

/** @param {string} line */
export function print(line) {
  native.writeLine(wellFormed(line));
}

/** @param {unknown[]} values */
function text(...values) {
  print(values.map((value) => show(value)).join(" "));
}

/** @param {unknown[]} values */
function log(...values) {
  const [format] = values;
  let used = 1;
  if (typeof format !== "string" || values.length === 1 || !format.includes("%")) {
    return text(...values);
  }
  const line = format.replace(/%[sdifoOj%]/g, (mark) => {
    if (mark === "%%") {
      return "%";
    }
    return used < values.length ? show(values[used++]) : mark;
  });
  return text(line, ...values.slice(used));
}

/** @type {Map<string, number>} */
const stopwatches = new Map();

const console = {
  ...Object.fromEntries(["log", "info", "warn", "error", "debug", "trace"].map((name) => [name, log])),
  dir: (/** @type {unknown} */ value) => text(value),
  table: (/** @type {unknown} */ value) => text(value),
  group: log,
  groupEnd() {},
  /**
   * @param {unknown} holds
   * @param {unknown[]} values
   */
  assert(holds, ...values) {
    if (!holds) {
      text("Assertion failed:", ...values);
    }
  },
  time(label = "default") {
    stopwatches.set(label, Date.now());
  },
  timeEnd(label = "default") {
    text(`${label}: ${Date.now() - (stopwatches.get(label) ?? NaN)}ms`);
  },
};

define(globalThis, { text, console });
