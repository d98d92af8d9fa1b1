/** Starts a program, and keeps track of how it stands. `src/lib.rs` calls what this exports. */

import "./clone.js";
import "./dates.js";
import "./encoding.js";
import "./locale.js";
import "./sort.js";
import "./url.js";
import { print } from "./console.js";
import { describeThrown, noteThrow } from "./errors.js";
import { define, native } from "./native.js";
import { show } from "./show.js";

export { parseExactly } from "./json.js";
export { fireTimer } from "./timers.js";
export { settleCall } from "./tools.js";

/** @type {import("./errors.js").Thrown | undefined} */
let thrown;
/** @type {Map<Promise<unknown>, unknown>} */
const unhandled = new Map();

define(Math, { random: native.random });

/** @param {(note: typeof noteThrow) => Promise<unknown>} program */
export async function start(program) {
  try {
    let value = await program(noteThrow);
    // `async () => 2` is a whole program. A tool, which takes an argument, is not.
    if (typeof value === "function" && value.length === 0) {
      value = await value();
    }
    if (value !== undefined) {
      print(await showOnceSettled(value));
    }
    native.end(false);
  } catch (error) {
    fail(error);
  }
}

/**
 * Waits for the promises inside a value, as in `return ids.map((id) => tools.get({ id }))`.
 * @param {unknown} value
 */
async function showOnceSettled(value) {
  if (typeof value === "function") {
    throw new TypeError(`the program's value is ${show(value)}, which takes arguments: call it`);
  }
  /** @type {Map<Promise<unknown>, unknown>} */
  const settled = new Map();
  for (;;) {
    /** @type {Promise<unknown>[]} */
    const pending = [];
    const shown = show(value, { settled, pending });
    if (pending.length === 0) {
      return shown;
    }
    await Promise.all(pending.map(async (promise) => settled.set(promise, await promise)));
  }
}

/** @param {unknown} error */
export function fail(error) {
  native.end(true);
  thrown ??= describeThrown(error);
}

/**
 * The code cannot run at all.
 * @param {string} message
 * @param {number} [line]
 */
export function refuse(message, line) {
  native.end(true);
  thrown = { message: `SyntaxError: ${message}`, line, outOfStack: false };
}

/**
 * @param {Promise<unknown>} promise
 * @param {unknown} reason
 * @param {boolean} isHandled
 */
export function trackRejection(promise, reason, isHandled) {
  if (isHandled) {
    unhandled.delete(promise);
  } else {
    unhandled.set(promise, reason);
  }
}

export function uncaught() {
  if (thrown || unhandled.size === 0) {
    return thrown;
  }
  const first = describeThrown(unhandled.values().next().value);
  return { ...first, message: `${first.message} (in a promise that was never awaited)` };
}

// QuickJS makes each built-in when it is first read. Read now, they are all in the snapshot.
for (const name of Object.getOwnPropertyNames(globalThis).filter((name) => name !== "tools")) {
  const builtIn = Object(Reflect.get(globalThis, name));
  Object.getOwnPropertyDescriptors(builtIn);
  Object.getOwnPropertyDescriptors(Object(builtIn.prototype));
}
