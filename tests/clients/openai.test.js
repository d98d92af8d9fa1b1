// The official Node package against gateway.py.

import assert from "node:assert/strict";
import { test } from "node:test";
import OpenAI from "openai";

const { responses } = new OpenAI();
const STOCK = '{"sku":"sku_123","available_units":42}';

test("create, retrieve and delete", async () => {
  const response = await responses.create({ model: "m", input: "get_inventory" });
  assert.equal(response.output_text, STOCK);
  assert.deepEqual(await responses.retrieve(response.id), response);
  await responses.delete(response.id);
  await assert.rejects(responses.retrieve(response.id), OpenAI.NotFoundError);
});

test("stream", async () => {
  const stream = responses.stream({ model: "m", input: "get_inventory" });
  let text = "";
  stream.on("response.output_text.delta", ({ delta }) => (text += delta));
  const response = await stream.finalResponse();
  assert.deepEqual([text, response.output_text], [STOCK, STOCK]);
});

test("approval, streamed", async () => {
  const waiting = await responses.stream({ model: "m", input: "get_demand" }).finalResponse();
  const input = [{ type: "mcp_approval_response", approval_request_id: waiting.output[0].id, approve: true }];
  const response = await responses.create({ previous_response_id: waiting.id, input });
  assert.match(response.output_text, /31/);
});
