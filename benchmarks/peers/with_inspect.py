"""The benchmark's conversations in inspect-ai: `with_inspect.py <scenario.json> <trials> <at once>`.

It is given every advantage that its options offer: no display, no log of raw API calls, no cap on connections.
"""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, execute_tools, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.tool import ToolDef, ToolParams

scenario = json.loads(Path(sys.argv[1]).read_text())
trials, at_once = map(int, sys.argv[2:])


async def any_tool(load_id: str):
    return scenario["result"]


def tool(spec):
    properties = {name: {"description": name, **p} for name, p in spec["input_schema"]["properties"].items()}
    parameters = ToolParams(properties=properties, required=spec["input_schema"]["required"])
    return ToolDef(any_tool, name=spec["name"], description=spec["description"], parameters=parameters)


TOOLS = [tool(spec) for spec in scenario["tools"]]


@solver
def conversation():
    async def solve(state, generate):
        model = get_model()
        caller = [ChatMessageSystem(content=scenario["caller"]), ChatMessageUser(content="(The call connects.)")]
        state.messages = [ChatMessageSystem(content=scenario["agent"])]
        while "###STOP###" not in (line := await model.generate(caller)).completion:
            state.messages.append(ChatMessageUser(content=line.completion))
            while True:
                state.output = await model.generate(state.messages, TOOLS)
                state.messages.append(state.output.message)
                if not state.output.message.tool_calls:
                    break
                results = (await execute_tools(state.messages, TOOLS)).messages
                assert not results[0].error
                state.messages += results
            caller += [line.message, ChatMessageUser(content=state.output.completion)]
        return state

    return solve


task = Task([Sample(input="call", target="open") for _ in range(trials)], solver=conversation(), scorer=includes())
(log,) = eval(
    task,
    model="openai/gpt-4o",
    model_args={"responses_api": False},
    max_connections=at_once,
    max_samples=at_once,
    display="none",
    log_model_api=False,
)
assert log.status == "success", log.error
