/** `tools`, and the guard against a forgotten `await`. */

import { argumentsJson } from "./json.js";
import { define, native } from "./native.js";

/**
 * @typedef {object} PendingCall
 * @property {string} tool
 * @property {(result: unknown) => void} resolve
 * @property {(error: Error) => void} reject
 * @property {string} [stack] Taken at the call, as only then is the program's line on it.
 */

/** @type {(holder: object, below: Function) => void} */
const captureStackTrace = Reflect.get(Error, "captureStackTrace");

/** @type {Map<number, PendingCall>} */
const pending = new Map();
let callsMade = 0;
/** @type {Map<string, (args: unknown) => Promise<unknown>>} */
const functions = new Map();

/** Otherwise `{ ...promise }` and `Object.entries(promise)` would be empty, and pass for a result. */
const COPY_GUARD = {
  enumerable: true,
  get() {
    throw new TypeError("`await` is missing: a Promise was used as its value");
  },
};

/** @param {string} tool */
function toolFunction(tool) {
  /** @param {unknown} args */
  const call = (args) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    Object.defineProperty(promise, "await", COPY_GUARD);
    try {
      const made = { tool, resolve, reject, stack: "" };
      captureStackTrace(made, call);
      native.askForCall(tool, argumentsJson(tool, args));
      pending.set(++callsMade, made);
    } catch (error) {
      reject(error);
    }
    return promise;
  };
  functions.set(tool, call);
  return call;
}

/**
 * @param {number} number
 * @param {boolean} succeeded
 * @param {any} value The result, or `{ error, code }`.
 */
export function settleCall(number, succeeded, value) {
  const call = /** @type {PendingCall} */ (pending.get(number));
  pending.delete(number);
  if (succeeded) {
    call.resolve(value);
  } else {
    const error = new Error(value.error);
    define(error, { stack: call.stack });
    call.reject(Object.assign(error, { code: value.code, tool: call.tool }));
  }
}

/** Names that the language itself looks for on any object. */
const PROBED = new Set(["then", "toJSON", "toString", "valueOf"]);

/** @param {string | symbol} name */
function findTool(name) {
  if (typeof name === "symbol" || PROBED.has(name)) {
    return Reflect.get(Object.prototype, name);
  }
  return functions.get(name) ?? toolFunction(name);
}

/** @param {string | symbol} name */
const isTool = (name) => typeof name === "string" && native.toolNames().includes(name);

// Any name can be called: the host says whether there is such a tool, and suggests the nearest.
const tools = new Proxy(
  {},
  {
    get: (_, name) => findTool(name),
    has: (_, name) => isTool(name),
    ownKeys: () => native.toolNames(),
    getOwnPropertyDescriptor: (_, name) =>
      isTool(name) ? { value: findTool(name), enumerable: true, configurable: true } : undefined,
  },
);
define(globalThis, { tools });

// Otherwise `tools.get({ id }).name` would be undefined, and the program would carry on.
// Only a lookup that finds nothing on a promise gets as far as this prototype.
const missingAwait = new Proxy(
  {},
  {
    get(plain, name, promise) {
      const readsValue =
        typeof name === "string"
          ? !(name in plain)
          : name === Symbol.iterator || name === Symbol.toPrimitive;
      if (readsValue) {
        const use = typeof name === "string" && name !== "toJSON" ? ` to read \`${name}\`` : "";
        throw new TypeError(`\`await\` is missing: a Promise was used as its value${use}`);
      }
      return Reflect.get(plain, name, promise);
    },
  },
);
Object.setPrototypeOf(Promise.prototype, missingAwait);
