// Appended to a new plugin, to use one grant of each kind.

import { config, readText, tool as makeTool } from "./ptc-tool/index.js";

export const reach_js = makeTool(
  { description: "Gives a page, a setting and a file.", input: { properties: { url: {} } } },
  async ({ url }) => [await (await fetch(url)).text(), config("REGION"), readText("/data/note")],
);
