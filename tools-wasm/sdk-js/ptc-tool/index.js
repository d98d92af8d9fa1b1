// Write a `ptc-host` plugin as ordinary functions, exported from `plugin.js`.
//
// The module's top level runs once, at build time. Every call starts from a copy of what it left,
// and nothing in memory outlives a call. `fetch` and `console.log` are there; `Intl` is not.

import { ToolError, host } from "./registry.js";

export { InvalidArguments, ToolError, tool } from "./registry.js";

/**
 * A value from the `env` table of this plugin's configuration.
 * @param {string} name
 * @returns {string}
 */
export function config(name) {
  const value = host().config(name);
  if (value === undefined) {
    throw new ToolError(`\`${name}\` is not set in this plugin's \`env\` table`);
  }
  return value;
}

/**
 * The bytes of a file in a granted folder.
 * @param {string} path Such as `/data/logo.png`.
 */
export const readBytes = (path) => host().read(path);

/**
 * The text of a UTF-8 file in a granted folder.
 * @param {string} path
 */
export const readText = (path) => new TextDecoder("utf-8", { fatal: true }).decode(readBytes(path));

/**
 * Makes or replaces a file in a folder that is granted for writing.
 * @param {string} path
 * @param {string | ArrayBuffer | ArrayBufferView} contents
 */
export const writeFile = (path, contents) => host().write(path, bytesOf(contents));

/** @param {unknown} contents */
function bytesOf(contents) {
  if (typeof contents === "string") return new TextEncoder().encode(contents);
  if (contents instanceof ArrayBuffer) return new Uint8Array(contents);
  if (!ArrayBuffer.isView(contents)) throw new TypeError("a file holds text or bytes: use `JSON.stringify`");
  return new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength);
}

/**
 * The names in a granted folder, sorted.
 * @param {string} path
 */
export const listFolder = (path) => host().list(path).sort();
