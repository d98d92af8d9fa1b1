/** JSON in which no value changes in silence. */

import { define, kindOf, native } from "./native.js";

/** @typedef {(this: any, key: string, value: any, context?: { source?: string }) => any} Visitor */

const { parse, stringify } = JSON;
/** @type {(digits: string) => object} */
const rawJSON = Reflect.get(JSON, "rawJSON");

/** A decimal with more digits than a number holds. It computes as the nearest, and prints whole. */
export class LongDecimal extends Number {
  #digits;

  /** @param {string} digits */
  constructor(digits) {
    super(digits);
    this.#digits = digits;
  }

  /** @override */
  toString() {
    return this.#digits;
  }

  toJSON() {
    return rawJSON(this.#digits);
  }
}

/**
 * @param {string} json
 * @param {Visitor} [reviver]
 */
export function parseExactly(json, reviver) {
  /** @type {Visitor} */
  function revive(key, value, context) {
    const digits = typeof value === "number" ? context?.source : undefined;
    if (digits !== undefined && native.numbersWouldChange(digits)) {
      value = /[.e]/i.test(digits) ? new LongDecimal(digits) : BigInt(digits);
    }
    return typeof reviver === "function" ? reviver.call(this, key, value, context) : value;
  }
  return parse(json, revive);
}

define(BigInt.prototype, {
  /** @this {bigint} */
  toJSON() {
    return rawJSON(String(this));
  },
});

define(JSON, {
  /**
   * @param {unknown} text
   * @param {Visitor} [reviver]
   */
  parse(text, reviver) {
    const json = `${text}`;
    return (native.numbersWouldChange(json) ? parseExactly : parse)(json, reviver);
  },

  /**
   * @param {unknown} value
   * @param {Visitor} [replacer]
   * @param {string | number} [space]
   */
  stringify(value, replacer, space) {
    if (typeof replacer !== "function") {
      return stringify(value, replacer, space);
    }
    // A replacer expects a BigInt itself, not what our `toJSON` makes of it.
    /** @type {Visitor} */
    const replace = function (key, member) {
      const original = this[key];
      const replaced = replacer.call(this, key, typeof original === "bigint" ? original : member);
      return typeof replaced === "bigint" ? rawJSON(String(replaced)) : replaced;
    };
    return stringify(value, replace, space);
  },
});

/**
 * What is wrong with a member, if JSON would turn it into something else.
 * @param {any} holder
 * @param {string} key
 * @param {unknown} value As its `toJSON` left it.
 */
function fault(holder, key, value) {
  switch (typeof value) {
    case "number":
      if (!Number.isFinite(value)) {
        return `is ${value}, which JSON cannot hold`;
      }
      // From 1e21 it is written with an exponent, and no longer passes for an exact integer.
      return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21
        ? "is a number beyond 2^53, which may have been rounded: use a BigInt"
        : undefined;
    case "undefined":
      return Array.isArray(holder) ? "is undefined, which an array cannot hold: use null" : undefined;
    case "function":
    case "symbol":
      return `is a ${typeof value}, which JSON cannot hold`;
    case "object":
      if (value === null) {
        return holder[key] instanceof Date ? "is an invalid Date" : undefined;
      }
      return Array.isArray(value) || kindOf(value) === "Object"
        ? undefined
        : `is of type ${kindOf(value)}: convert it to an array, a plain object or a string`;
    default:
      return undefined;
  }
}

/**
 * @param {string} tool
 * @param {unknown} args
 */
export function argumentsJson(tool, args) {
  /** @type {Visitor} */
  function check(key, value) {
    const problem = fault(this, key, value);
    if (problem !== undefined) {
      const message = `${key === "" ? "the argument" : `\`${key}\``} ${problem}`;
      throw Object.assign(new TypeError(message), { code: "invalid_arguments", tool });
    }
    return value;
  }
  return native.plainJson(args ?? {}, Object.prototype) ?? stringify(args ?? {}, check);
}
