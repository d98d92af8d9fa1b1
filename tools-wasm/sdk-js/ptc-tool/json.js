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
 * @this {any}
 * @param {string} key
 * @param {unknown} value
 */
function replace(key, value) {
  if (typeof value === "bigint") return /** @type {any} */ (JSON).rawJSON(String(value));
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  const problem = fault(value, this[key]);
  if (problem) throw new TypeError(`${key ? `\`${key}\`` : "the result"} is ${problem}`);
  return value;
}

/**
 * @param {unknown} value As its `toJSON` left it.
 * @param {unknown} original
 */
function fault(value, original) {
  if (typeof value === "number" && !Number.isFinite(value)) return `${value}, which JSON cannot hold`;
  if (value === null && original instanceof Date) return "an invalid Date";
  if (typeof value !== "object" || value === null || Array.isArray(value)) return undefined;
  if (value instanceof Promise) return "a promise: await it";
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value));
  const isOpaque = value instanceof Error || Symbol.iterator in value || (!isPlain && Object.keys(value).length === 0);
  return isOpaque ? "not plain data: convert it to an array, a plain object or a string" : undefined;
}
