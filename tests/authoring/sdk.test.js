// The parts of the JavaScript SDK that need no sandbox.

import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { readText, writeFile } from "../../tools-wasm/sdk-js/ptc-tool/index.js";
import { describe, tool } from "../../tools-wasm/sdk-js/ptc-tool/registry.js";
import { call } from "../../tools-wasm/sdk-js/ptc-tool/testing.js";

test("a file takes any form of bytes, and is not emptied by anything else", () => {
  const path = join(mkdtempSync(join(tmpdir(), "sdk-")), "note");
  writeFile(path, new TextEncoder().encode("kept").buffer);
  assert.throws(() => writeFile(path, { a: 1 }), /text or bytes/);
  assert.equal(readText(path), "kept");
});

test("a result that JSON would change is refused", async () => {
  assert.deepEqual(await call(() => ({ it: new Set([new Date(0)]) })), { it: ["1970-01-01T00:00:00.000Z"] });
  const changed = [new Error("e"), new Map().values(), new Uint8Array(1), new Date(NaN), NaN, new Response("")];
  await Promise.all(changed.map((it) => assert.rejects(call(() => ({ it })), /`it` is/)));
});

test("a misspelt field is refused at any depth, unless its object is described in two places", () => {
  const filter = { properties: { min: {} } };
  const properties = { some: { items: { anyOf: [filter] } }, split: { ...filter, oneOf: [filter] } };
  properties.either = { anyOf: [filter, { properties: { max: {} } }] };
  const [{ inputSchema }] = describe({ it: tool({ description: "", input: { properties } }, () => 1) });

  const { some, split, either } = JSON.parse(inputSchema).properties;
  assert.equal(some.items.anyOf[0].additionalProperties, false);
  assert.deepEqual([split, either], [properties.split, properties.either]);
});

test("a definition that would mean something else is refused", () => {
  assert.throws(() => tool({ needs: [{ http: true, method: "POST" }] }, () => 1), /no `method`/);
  assert.throws(() => tool({ input: { text: { type: "string" } } }, () => 1), /properties/);
});
