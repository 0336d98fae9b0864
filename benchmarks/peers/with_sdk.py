"""The benchmark's conversations on an SDK alone, the floor: `with_sdk.py <sdk> <scenario.json> <trials> <at once>`.

openai and anthropic go the fastest way that keeps their auth and errors: aiohttp, and JSON bytes in and out.
"""

import asyncio
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sdk = sys.argv[1]
scenario = json.loads(Path(sys.argv[2]).read_text())
trials, at_once = map(int, sys.argv[3:])
RESULT = scenario["result"]


class Chat:
    def __init__(self):
        self.tools = [
            {
                "type": "function",
                "function": {"name": t["name"], "description": t["description"], "parameters": t["input_schema"]},
            }
            for t in scenario["tools"]
        ]
        self.connect()

    def connect(self):
        import openai

        self.client = openai.AsyncOpenAI(http_client=openai.DefaultAioHttpClient(), max_retries=0)

    async def post(self, path, body):
        import httpx2

        options = {"headers": {"Content-Type": "application/json"}}
        response = await self.client.post(
            path, content=json.dumps(body).encode(), cast_to=httpx2.Response, options=options
        )
        return json.loads(response.content)

    async def complete(self, **body):
        return (await self.post("/chat/completions", {"model": "gpt-4o", **body}))["choices"][0]["message"]

    def user(self, text):
        return {"role": "user", "content": text}

    async def step(self, system, history, with_tools):
        """Add the model's move to the history, and the tool's result if it made a call. Returns its words."""
        tools = {"tools": self.tools} if with_tools else {}
        message = await self.complete(messages=[{"role": "system", "content": system}, *history], **tools)
        history.append(message)
        history += [
            {"role": "tool", "tool_call_id": call["id"], "content": RESULT} for call in message.get("tool_calls") or ()
        ]
        return message["content"]


class LiteLLM(Chat):
    def connect(self):
        os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
        import litellm

        self.litellm = litellm

    async def complete(self, **body):
        response = await self.litellm.acompletion(model="openai/gpt-4o", num_retries=0, **body)
        return response.choices[0].message.model_dump()


class Claude(Chat):
    def connect(self):
        import anthropic

        self.client = anthropic.AsyncAnthropic(http_client=anthropic.DefaultAioHttpClient(), max_retries=0)

    async def step(self, system, history, with_tools):
        body = {"model": "claude-opus-5-5", "max_tokens": 8000, "system": system, "messages": history}
        if with_tools:
            body["tools"] = scenario["tools"]
        response = await self.post("/v1/messages", body)
        (block,) = response["content"]
        history.append({"role": "assistant", "content": [block]})
        if "id" in block:
            history.append(self.user([{"type": "tool_result", "tool_use_id": block["id"], "content": RESULT}]))
        return block.get("text")


class Converse:
    def __init__(self):
        import boto3
        from botocore.config import Config

        self.client = boto3.client("bedrock-runtime", config=Config(max_pool_connections=at_once))
        self.threads = ThreadPoolExecutor(at_once)
        self.tools = [
            {
                "toolSpec": {
                    "name": t["name"],
                    "description": t["description"],
                    "inputSchema": {"json": t["input_schema"]},
                }
            }
            for t in scenario["tools"]
        ]

    def user(self, text):
        return {"role": "user", "content": [{"text": text}]}

    async def step(self, system, history, with_tools):
        body = {"modelId": "amazon.nova-pro-v1:0", "system": [{"text": system}], "messages": history}
        if with_tools:
            body["toolConfig"] = {"tools": self.tools}
        response = await asyncio.get_running_loop().run_in_executor(self.threads, lambda: self.client.converse(**body))
        history.append(response["output"]["message"])
        (block,) = history[-1]["content"]
        if "toolUse" in block:
            result = {"toolUseId": block["toolUse"]["toolUseId"], "content": [{"text": RESULT}]}
            history.append({"role": "user", "content": [{"toolResult": result}]})
        return block.get("text")


async def main():
    model = {"openai": Chat, "claude": Claude, "bedrock": Converse, "litellm": LiteLLM}[sdk]()
    left = iter(range(trials))

    async def play():
        for _ in left:
            caller = [model.user("(The call connects.)")]
            agent = []
            while "###STOP###" not in (line := await model.step(scenario["caller"], caller, False)):
                agent.append(model.user(line))
                reply = None
                while not reply:
                    reply = await model.step(scenario["agent"], agent, True)
                caller.append(model.user(reply))

    await asyncio.gather(*(play() for _ in range(at_once)))


asyncio.run(main())
