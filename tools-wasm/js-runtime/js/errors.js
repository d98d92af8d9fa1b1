/** Says what a program threw, where, and what to write instead. */

import { wellFormed } from "./console.js";
import { show } from "./show.js";

/** @typedef {{ message: string, line: number | undefined, outOfStack: boolean }} Thrown */

const ONLY_TOOLS = "a program reaches the world only through `tools.NAME({...})`";
const NO_NODE = `this is not Node.js, and imports are unavailable; ${ONLY_TOOLS}`;
const INSTEAD = new Map([
  ["fetch", ONLY_TOOLS],
  ["XMLHttpRequest", ONLY_TOOLS],
  ["require", NO_NODE],
  ["process", NO_NODE],
  ["module", NO_NODE],
  ["Buffer", "use `TextEncoder`, `TextDecoder`, `atob` or `btoa`"],
  ["crypto", "there is only `Math.random()`, which is not for secrets"],
  ["Temporal", "use `Date`"],
  ["sleep", "use `await new Promise(r => setTimeout(r, ms))`"],
  ["setImmediate", "use `setTimeout`"],
  ["print", "use `text(value)`"],
  ["image", "the output is text: use `text(value)`"],
  ["exit", "use `return`"],
]);

/** @type {{ line: number, value: unknown } | undefined} */
let lastThrow;

/**
 * Every `throw` in a program passes its value through here.
 * @param {number} line
 * @param {unknown} value
 */
export function noteThrow(line, value) {
  lastThrow = { line, value };
  return value;
}

/**
 * @param {unknown} value
 * @returns {Thrown}
 */
export function describeThrown(value) {
  const thrownAt = lastThrow && Object.is(lastThrow.value, value) ? lastThrow.line : undefined;
  try {
    if (!(value instanceof Error)) {
      return { message: wellFormed(`Thrown: ${show(value)}`), line: thrownAt, outOfStack: false };
    }
    const madeAt = /program\.js:(\d{1,9})/.exec(value.stack ?? "")?.[1];
    return {
      message: wellFormed(explain(value)),
      line: madeAt === undefined ? thrownAt : Number(madeAt),
      outOfStack: value.message === "Maximum call stack size exceeded",
    };
  } catch {
    return { message: "Thrown: a value that cannot be shown", line: thrownAt, outOfStack: false };
  }
}

/** @param {Error & { code?: unknown, tool?: unknown }} error */
function explain(error) {
  if (typeof error.tool === "string" && typeof error.code === "string") {
    return `tools.${error.tool} threw \`${error.code}\`: ${error.message}`;
  }
  if (error instanceof AggregateError) {
    return `${error}: ${show(error.errors)}`;
  }
  if (error instanceof RangeError && error.message.startsWith("too many arguments")) {
    return `${error}: use \`reduce\`, \`concat\` or a loop, and not \`...\`, for so long an array`;
  }
  if (error instanceof TypeError && /bigint to/i.test(error.message)) {
    return `${error}: an integer beyond 2^53 is a BigInt here; use \`Number(x)\` to compute with it roughly`;
  }
  const missing = error instanceof ReferenceError && /^(\w+) is not defined/.exec(error.message);
  const instead = missing && INSTEAD.get(missing[1]);
  if (instead) {
    return `${error}: ${instead}`;
  }
  return "cause" in error ? `${error}, caused by ${show(error.cause)}` : String(error);
}
