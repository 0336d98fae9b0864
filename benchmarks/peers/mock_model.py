"""A model that plays both sides of one fixed conversation, on loopback: `mock_model.py <delay in seconds>`.

The caller speaks five times and then hangs up; each time, the agent makes one tool call and replies. That is 16 calls.
It prints its port, and `GET /` gives the number of calls answered since the last `GET /`.
"""

import asyncio
import json
import sys

from aiohttp import web

DELAY = float(sys.argv[1])
ARGUMENTS = {"load_id": "L-1001"}
# They differ, since a caller that repeats itself is asked again.
CALLER_LINES = (
    "Could you tell me about load L-1001, please? I have a truck nearby.",
    "Maybe. What time does it pick up, and is that a firm appointment?",
    "Not yet. How heavy is it, and does the shipper load it themselves?",
    "Perhaps. Where does it deliver, and how long do they take to unload?",
    "No, I think I will leave it for today. Thank you for looking it up.",
    "###STOP###",
)
answered = 0


def next_move(messages, is_agent):
    """The text to say, or None to call the tool."""
    said = sum(message["role"] == "assistant" for message in messages)
    if is_agent:
        if said % 2 == 0:
            return None
        return "That load runs tomorrow morning and is still open. Would you like to take it?"
    return CALLER_LINES[min(said, 5)]


def chat(text, call_id):
    call = {"id": call_id, "type": "function", "function": {"name": "get_load", "arguments": json.dumps(ARGUMENTS)}}
    message = {"role": "assistant", "content": text}
    if not text:
        message["tool_calls"] = [call]
    choice = {"index": 0, "message": message, "finish_reason": "stop" if text else "tool_calls"}
    usage = {"prompt_tokens": 900, "completion_tokens": 20, "total_tokens": 920}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o",
        "choices": [choice],
        "usage": usage,
    }


def messages(text, call_id):
    call = {"type": "tool_use", "id": call_id, "name": "get_load", "input": ARGUMENTS}
    return {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "claude-opus-5-5",
        "content": [{"type": "text", "text": text} if text else call],
        "stop_reason": "end_turn" if text else "tool_use",
        "usage": {"input_tokens": 900, "output_tokens": 20},
    }


def converse(text, call_id):
    call = {"toolUse": {"toolUseId": call_id, "name": "get_load", "input": ARGUMENTS}}
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": text} if text else call]}},
        "stopReason": "end_turn" if text else "tool_use",
        "usage": {"inputTokens": 900, "outputTokens": 20, "totalTokens": 920},
        "metrics": {"latencyMs": 1},
    }


async def answer(request):
    global answered
    if request.method == "GET":
        count = answered
        answered = 0
        return web.json_response(count)
    body = json.loads(await request.read())
    wire = {"completions": chat, "messages": messages, "converse": converse}[request.path.rpartition("/")[2]]
    text = next_move(body["messages"], bool(body.get("tools") or body.get("toolConfig")))
    answered += 1
    if DELAY:
        await asyncio.sleep(DELAY)
    return web.json_response(wire(text, f"call_{len(body['messages'])}"))


async def main():
    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
