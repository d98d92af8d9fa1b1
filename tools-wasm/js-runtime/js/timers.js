/** Timers. The host keeps the time, so that it can replay them. */

import { define, native } from "./native.js";

const LONGEST_DELAY = 2 ** 32 - 1;

/** @type {Map<number, { run: () => void, repeatAfter: number | undefined }>} */
const timers = new Map();
let lastId = 0;

/** @param {boolean} repeats */
function timerSetter(repeats) {
  /**
   * @param {(...args: unknown[]) => void} callback
   * @param {unknown} delay
   * @param {unknown[]} args
   */
  return (callback, delay, ...args) => {
    if (typeof callback !== "function") {
      throw new TypeError("a timer takes a function: `await new Promise(r => setTimeout(r, 100))`");
    }
    const milliseconds = Math.min(Math.max(Math.ceil(Number(delay)) || 1, 1), LONGEST_DELAY);
    const repeatAfter = repeats ? milliseconds : undefined;
    timers.set(++lastId, { run: () => callback(...args), repeatAfter });
    native.setTimer(lastId, milliseconds);
    return lastId;
  };
}

/** @param {number} id */
function clearTimer(id) {
  if (timers.delete(id)) {
    native.clearTimer(id);
  }
}

/** @param {number} id */
export function fireTimer(id) {
  const timer = timers.get(id);
  if (timer?.repeatAfter === undefined) {
    timers.delete(id);
  } else {
    native.setTimer(id, timer.repeatAfter);
  }
  timer?.run();
}

/** @type {number | undefined} */
let timeOrigin;

function now() {
  const time = Date.now();
  timeOrigin ??= time;
  return time - timeOrigin;
}

define(globalThis, {
  setTimeout: timerSetter(false),
  setInterval: timerSetter(true),
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  performance: { now },
});
