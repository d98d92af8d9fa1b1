"""The official Python package against gateway.py, checking each reply against its own types."""

import time
import unittest

import openai
from pydantic import BaseModel

client = openai.OpenAI(_strict_response_validation=True)
STOCK = '{"sku":"sku_123","available_units":42}'
WEATHER = {"type": "function", "name": "weather", "parameters": {"type": "object"}, "strict": False}


class Stock(BaseModel):
    sku: str
    available_units: int


class Responses(unittest.TestCase):
    def test_create_retrieve_continue_and_delete(self) -> None:
        first = client.responses.create(model="m", input="get_inventory")
        self.assertEqual(first.output_text, STOCK)
        self.assertEqual(client.responses.retrieve(first.id), first)
        second = client.responses.create(
            model="m", input="get_inventory", previous_response_id=first.id
        )
        self.assertEqual((second.output_text, second.previous_response_id), (STOCK, first.id))
        client.responses.delete(second.id)
        self.assertRaises(openai.NotFoundError, client.responses.retrieve, second.id)

    def test_stream(self) -> None:
        with client.responses.stream(model="m", input="get_inventory") as stream:
            deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
            self.assertEqual(deltas, [STOCK[:3], STOCK[3:]])
            self.assertEqual(stream.get_final_response().output_text, STOCK)

    def test_parse(self) -> None:
        response = client.responses.parse(model="m", input="get_inventory", text_format=Stock)
        self.assertEqual(response.output_parsed.available_units, 42)

    def test_own_function(self) -> None:
        with client.responses.stream(model="m", input="weather", tools=[WEATHER]) as stream:
            asked = stream.get_final_response()
        output = {
            "type": "function_call_output",
            "call_id": asked.output[0].call_id,
            "output": "cold",
        }
        answer = client.responses.create(
            model="m", input=[output], tools=[WEATHER], previous_response_id=asked.id
        )
        self.assertEqual(answer.output_text, "cold")

    def test_approval(self) -> None:
        waiting = client.responses.create(model="m", input="get_demand")
        request = waiting.output[0]
        self.assertEqual((request.type, request.name), ("mcp_approval_request", "get_demand"))
        answer = {
            "type": "mcp_approval_response",
            "approval_request_id": request.id,
            "approve": True,
        }
        self.assertIn(
            "31",
            client.responses.create(previous_response_id=waiting.id, input=[answer]).output_text,
        )

    def test_background(self) -> None:
        response = client.responses.create(model="m", input="get_inventory", background=True)
        while response.status == "in_progress":
            time.sleep(0.05)
            response = client.responses.retrieve(response.id)
        self.assertEqual(response.output_text, STOCK)
        endless = client.responses.create(model="m", input="run_program", background=True)
        self.assertEqual(client.responses.cancel(endless.id).status, "cancelled")

    def test_errors(self) -> None:
        with self.assertRaises(openai.BadRequestError) as refused:
            client.responses.create(model="m", input="x", tools=[{"type": "web_search"}])
        self.assertEqual(refused.exception.param, "tools[0].type")
        with self.assertRaises(openai.AuthenticationError):
            client.with_options(api_key="wrong").responses.create(model="m", input="x")


if __name__ == "__main__":
    unittest.main()
