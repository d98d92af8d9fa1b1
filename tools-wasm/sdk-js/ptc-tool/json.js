// JSON that changes no value in silence: integers beyond 2^53 are BigInt in both directions.

/** @param {string} text */
export function parse(text) {
  // A reviver is many times slower, and a shorter integer is exact as a number.
  return /\d{16}/.test(text) ? JSON.parse(text, revive) : JSON.parse(text);
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
function revive(_key, value, context) {
  const inexact = typeof value === "number" && !Number.isSafeInteger(value);
  return inexact && /^-?\d+$/.test(context?.source ?? "") ? BigInt(context?.source ?? "") : value;
}

/**
 * @param {unknown} value
 * @returns {string}
 */
export const stringify = (value) => JSON.stringify(value, replace) ?? "null";

/**
 * @param {string} key
 * @param {unknown} value
 */
function replace(key, value) {
  if (typeof value === "bigint") return /** @type {any} */ (JSON).rawJSON(String(value));
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new TypeError(`${key ? `\`${key}\`` : "the result"} is ${value}, which JSON cannot hold`);
  }
  if (value instanceof Promise) throw new TypeError(`\`${key}\` is a promise: await it`);
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Set ? [...value] : value;
}
