import assert from "node:assert/strict";
import { test } from "node:test";
import { sample_greet } from "./plugin.js";
import { call } from "./ptc-tool/testing.js";

test("greets by name", async () => {
  assert.deepEqual(await call(sample_greet, { name: "Ada" }), { greeting: "Hello, Ada!" });
});

test("needs a name", () => {
  assert.throws(() => sample_greet({ name: " " }), /empty/);
});
