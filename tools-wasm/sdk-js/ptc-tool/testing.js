// Stands in for the host in unit tests: `config` reads the environment, and paths are real ones.

import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import process from "node:process";
import { parse, stringify } from "./json.js";
import { call as callWithJson, connect } from "./registry.js";

connect({
  config: (name) => process.env[name],
  read: (path) => readFileSync(path),
  write: writeFileSync,
  list: (path) => readdirSync(path),
});

/**
 * Calls a tool through JSON, as the host does, though without checking the schemas.
 * @param {(args: any) => unknown} tool
 * @param {object} [args]
 */
export const call = async (tool, args = {}) => parse(await callWithJson(tool, stringify(args)));
