"""Phone calls as each voice platform sends them, with payloads built from its SDK's own types."""

import hmac
import json
import time
from typing import NamedTuple

from support.served import post

# What a request looks like when a tunnel hands it over, from 127.0.0.1.
TUNNEL = {"Host": "desk.tunnel.example", "X-Forwarded-For": "203.0.113.9", "X-Forwarded-Proto": "https"}
STARTED = 1_804_496_400


class Line(NamedTuple):
    role: str
    text: str
    second: int


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: dict
    result: str
    second: int


def as_sent(payload):
    return payload.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)


class PhoneCall:
    """One phone call. It keeps what was said and called, for its report."""

    def __init__(self, url, call_id, secret=None, **headers):
        self.url = url
        self.id = call_id
        self.secret = secret
        self.headers = headers
        self.log = []

    def step(self, move):
        """Play `"user: …"`, `"agent: …"` or `(tool, arguments)`. For a tool call, give what the model would read."""
        if isinstance(move, str):
            self.log.append(Line(*move.split(": ", 1), len(self.log)))
            return None
        call = ToolCall(f"tc-{len(self.log)}", *move, "", len(self.log))
        result = self.call_tool(call)
        self.log.append(call._replace(result=result))
        return result

    def play(self, *moves):
        for move in moves:
            self.step(move)
        return self

    def list_only(self, name, arguments):
        """A tool call that is in the report, and never reaches the server."""
        self.log.append(ToolCall(f"tc-{len(self.log)}", name, arguments, "ok", len(self.log)))
        return self

    def hang_up(self):
        return self.send("/webhook", self.report())

    def send(self, path, payload, **headers):
        body = json.dumps(payload, ensure_ascii=False)
        if self.secret:
            headers |= self.credentials(body)
        return post(self.url + path, body.encode(), **self.headers, **headers)


class Vapi(PhoneCall):
    def credentials(self, body):
        return {"Authorization": f"Bearer {self.secret}"}

    def _call(self):
        from vapi import Call

        return Call(id=self.id, org_id="org-1", created_at="2027-03-08T09:00:00Z", updated_at="2027-03-08T09:00:00Z")

    def _asked(self, call):
        import vapi

        function = vapi.ToolCallFunction(name=call.name, arguments=json.dumps(call.arguments))
        return vapi.ToolCall(id=call.id, type="function", function=function)

    def tool_calls(self, *calls):
        from vapi import ServerMessageToolCalls

        asked = [self._asked(call) for call in calls]
        message = ServerMessageToolCalls(
            type="tool-calls", call=self._call(), tool_call_list=asked, tool_with_tool_call_list=[]
        )
        return {"message": as_sent(message)}

    def call_tool(self, call):
        from vapi import ServerMessageResponseToolCalls

        answer = self.send("/webhook", self.tool_calls(call))
        assert answer.status == 200, answer.text
        (result,) = ServerMessageResponseToolCalls.model_validate(answer.json).results
        assert (result.tool_call_id, result.name) == (call.id, call.name)
        return result.result or result.error

    def news(self):
        from vapi import ServerMessageStatusUpdate

        update = ServerMessageStatusUpdate(type="status-update", status="in-progress", call=self._call())
        return {"message": as_sent(update)}

    def report(self):
        import vapi

        messages = [vapi.SystemMessage(role="system", message="Be kind.", time=STARTED * 1000, seconds_from_start=0)]
        for entry in self.log:
            when = {"time": (STARTED + entry.second) * 1000, "seconds_from_start": entry.second}
            if isinstance(entry, ToolCall):
                asked = [as_sent(self._asked(entry))]
                told = {"tool_call_id": entry.id, "name": entry.name, "result": entry.result}
                messages.append(vapi.ToolCallMessage(role="tool_calls", message="", tool_calls=asked, **when))
                messages.append(vapi.ToolCallResultMessage(role="tool_call_result", **told, **when))
            elif entry.role == "user":
                messages.append(vapi.UserMessage(role="user", message=entry.text, end_time=when["time"] + 500, **when))
            else:
                messages.append(vapi.BotMessage(role="bot", message=entry.text, end_time=when["time"] + 500, **when))
        report = vapi.ServerMessageEndOfCallReport(
            type="end-of-call-report",
            ended_reason="customer-ended-call",
            call=self._call(),
            artifact=vapi.Artifact(messages=messages),
            analysis=vapi.Analysis(),
        )
        return {"message": as_sent(report)}


class Retell(PhoneCall):
    def credentials(self, body):
        from retell.lib.webhook_auth import symmetric

        return {"X-Retell-Signature": symmetric["sign"](body, self.secret)}

    def _call(self, status):
        from retell.types import PhoneCallResponse

        entries = []
        for entry in self.log:
            if isinstance(entry, ToolCall):
                asked = {"name": entry.name, "arguments": json.dumps(entry.arguments)}
                entries.append({"role": "tool_call_invocation", "tool_call_id": entry.id, **asked})
                entries.append({"role": "tool_call_result", "tool_call_id": entry.id, "content": entry.result})
            else:
                words = [{"word": entry.text, "start": entry.second, "end": entry.second + 0.5}]
                entries.append({"role": entry.role, "content": entry.text, "words": words})
        call = PhoneCallResponse(
            call_type="phone_call",
            call_id=self.id,
            call_status=status,
            agent_id="agent-1",
            agent_version=1,
            direction="inbound",
            from_number="+12025550101",
            to_number="+12025550102",
            start_timestamp=STARTED * 1000,
            transcript_object=[entry for entry in entries if "words" in entry],
            transcript_with_tool_calls=entries,
        )
        return as_sent(call)

    def call_tool(self, call):
        answer = self.send("/webhook", {"name": call.name, "args": call.arguments, "call": self._call("ongoing")})
        assert answer.status == 200, answer.text
        return answer.text

    def news(self):
        return {"event": "call_analyzed", "call": self._call("ended")}

    def report(self):
        return {"event": "call_ended", "call": self._call("ended")}


class ElevenLabs(PhoneCall):
    sends_its_id = True

    def credentials(self, body):
        """Its tools send a header. Only its post-call webhooks are signed, and its SDK can only check them."""
        from elevenlabs.webhooks_custom import WebhooksClient

        if "event_timestamp" not in body:
            return {"Authorization": f"Bearer {self.secret}"}
        now = int(time.time())
        digest = hmac.new(self.secret.encode(), f"{now}.{body}".encode(), "sha256").hexdigest()
        signature = f"t={now},v0={digest}"
        assert WebhooksClient(client_wrapper=None).construct_event(body, signature, self.secret)
        return {"ElevenLabs-Signature": signature}

    def call_tool(self, call):
        headers = {"X-Sandtable-Call": self.id} if self.sends_its_id else {}
        return self.send(f"/tools/{call.name}", call.arguments, **headers).text

    def news(self):
        return self._event("post_call_audio", {"conversation_id": self.id, "full_audio": "A" * 2**21})

    def report(self):
        import elevenlabs

        turns = []
        for entry in self.log:
            if isinstance(entry, ToolCall):
                asked = {"request_id": entry.id, "tool_name": entry.name, "tool_has_been_called": True}
                call = {"type": "webhook", "params_as_json": json.dumps(entry.arguments), **asked}
                told = {"type": "webhook", "result_value": entry.result, "is_error": False, **asked}
                turns.append({"role": "agent", "tool_calls": [call], "time_in_call_secs": entry.second})
                turns.append({"role": "agent", "tool_results": [told], "time_in_call_secs": entry.second})
            else:
                turns.append({"role": entry.role, "message": entry.text, "time_in_call_secs": entry.second})
        conversation = elevenlabs.GetConversationResponseModel(
            agent_id="agent-1",
            conversation_id=self.id,
            status="done",
            metadata={"start_time_unix_secs": STARTED, "call_duration_secs": len(self.log)},
            has_audio=False,
            has_user_audio=False,
            has_response_audio=False,
            has_auxiliary_audio=False,
            transcript=turns,
        )
        return self._event("post_call_transcription", as_sent(conversation))

    def _event(self, kind, data):
        return {"type": kind, "event_timestamp": STARTED + 60, "data": data}
