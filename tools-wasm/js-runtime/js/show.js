/** Any value as text: JSON where JSON can say it, and otherwise much as it would be written. */

import { LongDecimal } from "./json.js";
import { kindOf } from "./native.js";

const quote = JSON.stringify;

/**
 * @typedef {object} Promises
 * @property {Map<Promise<unknown>, unknown>} settled These are shown as their values.
 * @property {Promise<unknown>[]} pending Receives the others.
 */

/**
 * A string is shown as it is.
 * @param {unknown} value
 * @param {Promises} [promises]
 */
export function show(value, promises) {
  if (typeof value === "string") {
    return value;
  }
  /** @type {Set<object>} */
  const ancestors = new Set();

  /**
   * @param {any} value
   * @returns {string}
   */
  function any(value) {
    switch (typeof value) {
      case "string":
        return quote(value);
      case "number":
        return Object.is(value, -0) ? "-0" : String(value);
      case "function":
        return `[Function ${value.name || "(anonymous)"}]`;
      case "object":
        return value === null ? "null" : nested(value);
      default:
        return String(value);
    }
  }

  /** @param {object} value */
  function nested(value) {
    if (ancestors.has(value)) {
      return "[Circular]";
    }
    ancestors.add(value);
    const shown = object(value);
    ancestors.delete(value);
    return shown;
  }

  /** @param {Iterable<unknown>} values */
  const items = (values) => `[${Array.from(values, any).join(",")}]`;

  /** @param {Record<string, unknown>} value */
  function fields(value) {
    return `{${Object.keys(value).map((key) => `${quote(key)}:${any(value[key])}`)}}`;
  }

  /** @param {any} value */
  function object(value) {
    if (Array.isArray(value)) {
      return items(value);
    }
    if (value instanceof Promise) {
      if (promises?.settled.has(value)) {
        return any(promises.settled.get(value));
      }
      promises?.pending.push(value);
      return "[Promise: `await` is missing]";
    }
    if (typeof value.toJSON === "function") {
      return value instanceof LongDecimal ? value.toString() : any(value.toJSON() ?? String(value));
    }
    const kind = kindOf(value);
    if (kind === "Object") {
      return fields(value);
    }
    if (value instanceof Error) {
      const extra = Object.keys(value).length > 0 ? ` ${fields(Object(value))}` : "";
      const cause = "cause" in value ? `, caused by ${any(value.cause)}` : "";
      return `[${value}${extra}${cause}]`;
    }
    if (value instanceof Map || value instanceof URLSearchParams) {
      return `${kind} {${Array.from(value, ([key, member]) => `${any(key)}:${any(member)}`)}}`;
    }
    if (value instanceof ArrayBuffer || value instanceof DataView) {
      const { buffer = value, byteOffset = 0, byteLength } = Object(value);
      return `${kind} ${items(new Uint8Array(buffer, byteOffset, byteLength))}`;
    }
    if (value instanceof Set || ArrayBuffer.isView(value)) {
      return `${kind} ${items(Object(value))}`;
    }
    if (value instanceof RegExp) {
      return String(value);
    }
    if (["String", "Number", "Boolean", "Symbol"].includes(kind)) {
      return any(value.valueOf());
    }
    // Reading an iterator would use it up.
    return Symbol.iterator in value ? `[${kind}: spread it into an array]` : `${kind} ${fields(value)}`;
  }

  return any(value);
}
