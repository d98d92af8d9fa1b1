import { ToolError, tool } from "./ptc-tool/index.js";

export const sample_greet = tool(
  {
    description: "Greets a person by name.",
    input: {
      properties: { name: { type: "string", description: "Who to greet." } },
      required: ["name"],
    },
    output: {
      type: "object",
      properties: { greeting: { type: "string" } },
      required: ["greeting"],
    },
  },
  (/** @type {{ name: string }} */ { name }) => {
    if (!name.trim()) throw new ToolError("the name is empty; ask the user for it");
    return { greeting: `Hello, ${name}!` };
  },
);
