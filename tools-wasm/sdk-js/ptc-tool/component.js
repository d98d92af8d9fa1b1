// Exports the tools in `plugin.js` as the `ptc:tool` world. It is jco's entry point.

// @ts-expect-error: the toolchain provides it.
import { get } from "wasi:config/store@0.2.0-rc.1";
import "./engine.js";
// @ts-expect-error: the project provides it.
import * as plugin from "../plugin.js";
import { list, read, write } from "./folders.js";
import { InvalidArguments, ToolError, call, connect, describe } from "./registry.js";

// Now, so that a faulty definition fails the build with its message.
const definitions = describe(plugin);
connect({ config: get, read, write, list });

export const tools = {
  describe: () => definitions,

  /**
   * @param {string} name
   * @param {string} args
   */
  async call(name, args) {
    try {
      return await call(plugin[name], args);
    } catch (error) {
      const tag = error instanceof InvalidArguments ? "invalid-arguments" : "failed";
      throw { tag, val: error instanceof ToolError ? error.message : String(error) };
    }
  },
};
