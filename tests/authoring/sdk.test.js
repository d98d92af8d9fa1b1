// The parts of the JavaScript SDK that need no sandbox.

import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { readText, writeFile } from "../../tools-wasm/sdk-js/ptc-tool/index.js";
import { call } from "../../tools-wasm/sdk-js/ptc-tool/testing.js";

test("a file takes any form of bytes, and is not emptied by anything else", () => {
  const path = join(mkdtempSync(join(tmpdir(), "sdk-")), "note");
  writeFile(path, new TextEncoder().encode("kept").buffer);
  assert.throws(() => writeFile(path, { a: 1 }), /text or bytes/);
  assert.equal(readText(path), "kept");
});

test("a result that JSON would change is refused", async () => {
  assert.deepEqual(await call(() => ({ it: new Set([new Date(0)]) })), { it: ["1970-01-01T00:00:00.000Z"] });
  const changed = [new Error("e"), new Map().values(), new Uint8Array(1), new Date(NaN), NaN];
  await Promise.all(changed.map((it) => assert.rejects(call(() => ({ it })), /`it` is/)));
});
