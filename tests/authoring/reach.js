// Appended to a new plugin, to use one grant of each kind.

import { config, readText, tool as makeTool } from "./ptc-tool/index.js";

export const reach_js = makeTool(
  { description: "Gives a page, a setting and a file.", input: { properties: { url: {} } } },
  async ({ url }) => [await (await fetch(url)).text(), config("REGION"), readText("/data/note")],
);

export const unlike_node = makeTool(
  { description: "Gives the errors of what Node would do otherwise.", input: { properties: { url: {} } } },
  async ({ url }) => {
    const tries = [
      async () => (1).toLocaleString("de"),
      () => fetch(new URL("/folder", url)),
      () => fetch(url, { method: "PATCH", body: "not granted" }),
    ];
    return (await Promise.allSettled(tries.map((it) => it()))).map(({ reason }) => reason?.message);
  },
);
