"""The loop of benches/loop.py, written on a Python client: loop_peer.py openai|agents URL."""

import json
import sys
from importlib import import_module

PROMPT = "Compare inventory with demand for sku_123."


def get_inventory(sku: str) -> str:
    """Returns how many units of a product are in stock."""
    return json.dumps({"sku": sku, "available_units": 42})


def get_demand(sku: str) -> str:
    """Returns how many units of a product customers have asked for."""
    return json.dumps({"sku": sku, "requested_units": 31})


TOOLS = {tool.__name__: tool for tool in (get_inventory, get_demand)}


def with_openai(url: str) -> str:
    client = import_module("openai").OpenAI(base_url=url, api_key="none")
    parameters = {
        "type": "object",
        "properties": {"sku": {"type": "string"}},
        "required": ["sku"],
        "additionalProperties": False,
    }
    shared = {"type": "function", "parameters": parameters, "allowed_callers": ["programmatic"]}
    tools = [shared | {"name": name, "strict": True} for name in TOOLS]
    tools.append({"type": "programmatic_tool_calling"})
    items: list[object] = [{"role": "user", "content": PROMPT}]
    while True:
        response = client.responses.create(model="m", input=items, tools=tools, store=False)
        items += [item.to_dict() for item in response.output]
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return str(response.output_text)
        items += [
            {
                "type": "function_call_output",
                "call_id": call.call_id,
                "output": TOOLS[call.name](**json.loads(call.arguments)),
                "caller": call.caller.to_dict(),
            }
            for call in calls
        ]


def with_agents(url: str) -> str:
    agents = import_module("agents")
    agents.set_tracing_disabled(True)
    client = import_module("openai").AsyncOpenAI(base_url=url, api_key="none")
    tools = [agents.function_tool(t, allowed_callers=["programmatic"]) for t in TOOLS.values()]
    agent = agents.Agent(
        name="bench",
        model=agents.OpenAIResponsesModel("m", client),
        model_settings=agents.ModelSettings(store=False),
        tools=[*tools, agents.ProgrammaticToolCallingTool()],
    )
    return str(agents.Runner.run_sync(agent, PROMPT, max_turns=1000).final_output)


if __name__ == "__main__":
    print({"openai": with_openai, "agents": with_agents}[sys.argv[1]](sys.argv[2]))
