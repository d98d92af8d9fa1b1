// What a tool is, and how one is described and called.

import { parse, stringify } from "./json.js";

/**
 * @typedef {Record<string, unknown>} Schema A JSON Schema.
 *
 * @typedef {{ reason?: string } & (
 *   | { folder: string | true, write?: boolean }
 *   | { http: string | true, methods?: string[] }
 *   | { env: string }
 *   | { secret: string }
 * )} Need `true` means that any folder or origin will do.
 *
 * @typedef {object} Definition
 * @property {string} description Written for the model.
 * @property {Schema} [input] For the arguments object. With none, the tool takes no arguments.
 * @property {Schema} [output] For the result.
 * @property {"any" | "direct" | "programmatic"} [callers] Who may call it.
 * @property {Need[]} [needs] The tool is withheld from the model until the operator grants these.
 *
 * @typedef {object} Host What a tool reaches outside itself.
 * @property {(name: string) => string | undefined} config
 * @property {(path: string) => Uint8Array} read
 * @property {(path: string, bytes: Uint8Array) => void} write
 * @property {(path: string) => string[]} list
 */

/** Fails the call with the code `failed`. The model reads it, so say what would work. */
export class ToolError extends Error {}

/** Fails the call with the code `invalid_arguments`: they fit the schema, but make no sense. */
export class InvalidArguments extends ToolError {}

const KEYS = ["description", "input", "output", "callers", "needs"];
const NEED_KEYS = ["folder", "write", "http", "methods", "env", "secret", "reason"];
const HOLD_FIELDS = ["properties", "additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "$ref"];
const CALLERS = ["any", "direct", "programmatic"];

/** @type {WeakMap<object, Definition>} */
const definitions = new WeakMap();

/**
 * Makes a function a tool, named as `plugin.js` exports it. It stays callable as a function.
 * @template Result
 * @param {Definition} definition
 * @param {(args: any) => Result} run Given the arguments object. It may be `async`.
 * @returns {(args?: any) => Result}
 */
export function tool(definition, run) {
  const unknown = Object.keys(definition).find((key) => !KEYS.includes(key));
  if (unknown || typeof run !== "function") {
    const fault = unknown ? `a tool has no \`${unknown}\`` : "a tool needs a function";
    throw new TypeError(`${fault}: write tool({ ${KEYS.join(", ")} }, (args) => result)`);
  }
  if (!CALLERS.includes(definition.callers ?? "any")) {
    throw new TypeError(`\`callers\` must be one of ${CALLERS.join(", ")}`);
  }
  const stray = definition.needs?.flatMap(Object.keys).find((key) => !NEED_KEYS.includes(key));
  if (stray) throw new TypeError(`a need has no \`${stray}\`: it is an object with some of ${NEED_KEYS.join(", ")}`);
  const keywords = Object.keys(definition.input ?? {});
  if (keywords.length > 0 && !keywords.some((key) => [...HOLD_FIELDS, "type", "patternProperties"].includes(key))) {
    throw new TypeError("`input` is a JSON Schema: write { properties: { NAME: { type: … } } }");
  }
  const wrapper = (args = {}) => run(args);
  definitions.set(wrapper, definition);
  return wrapper;
}

/**
 * The tools among a module's exports, as the `ptc:tool` world describes them.
 * @param {Record<string, any>} exported
 */
export function describe(exported) {
  return Object.entries(exported).flatMap(([name, value]) => {
    const definition = definitions.get(value);
    if (!definition) return [];
    const { description = "", input = { properties: {} }, output, callers, needs } = definition;
    return {
      name,
      description,
      inputSchema: stringify(closed({ type: "object", ...input })),
      outputSchema: output && stringify(output),
      callers: callers ?? "any",
      needs: (needs ?? []).map((need) => ({ access: access(need), reason: need.reason ?? "" })),
    };
  });
}

/**
 * A misspelt optional argument would otherwise be ignored in silence.
 * @param {any} schema
 * @returns {Schema}
 */
function closed(schema) {
  if (typeof schema !== "object" || schema === null || Array.isArray(schema)) return schema;
  const holders = HOLD_FIELDS.filter((keyword) => keyword in schema);
  const copy = { ...schema };
  if (schema.properties) {
    const fields = Object.entries(schema.properties).map(([name, field]) => [name, closed(field)]);
    copy.properties = Object.fromEntries(fields);
  }
  for (const keyword of ["items", "additionalProperties"]) copy[keyword] &&= closed(schema[keyword]);
  // With fields in two places, neither place knows them all.
  if (holders.length !== 1) return copy;
  if (schema.properties) copy.additionalProperties = false;
  copy.oneOf &&= schema.oneOf.map(closed);
  // A value may have the fields of several branches.
  const withFields = schema.anyOf?.filter((/** @type {any} */ it) => it.properties || it.required);
  if (withFields?.length < 2) copy.anyOf = schema.anyOf.map(closed);
  return copy;
}

/** @param {Need} need */
function access(need) {
  const named = (/** @type {string | true} */ target) => (target === true ? undefined : target);
  if ("folder" in need) {
    return { tag: "folder", val: { at: named(need.folder), write: need.write ?? false } };
  }
  if ("http" in need) {
    return { tag: "http", val: { origin: named(need.http), methods: need.methods ?? [] } };
  }
  if ("env" in need) return { tag: "env", val: need.env };
  if ("secret" in need) return { tag: "secret", val: need.secret };
  throw new TypeError("each need has one of `folder`, `http`, `env` and `secret`");
}

/**
 * Runs a tool, from JSON to JSON.
 * @param {(args: any) => unknown} run
 * @param {string} args
 */
export const call = async (run, args) => stringify(await run(parse(args)));

/** @type {Host | undefined} */
let connected;

/** @param {Host} to */
export function connect(to) {
  connected = to;
}

export function host() {
  if (connected) return connected;
  throw new Error("configuration and files are reached inside a tool, or with testing.js imported");
}
