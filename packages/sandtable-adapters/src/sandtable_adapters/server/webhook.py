"""Tool calls as a webhook. Voice platforms read a tool's error to the model only if it comes with status 200."""

from collections.abc import Container
from contextlib import suppress
from typing import Any

from sandtable_adapters.recorded.conversation import BadRecord
from sandtable_adapters.recorded.fields import first
from sandtable_adapters.server.arguments import arguments_in
from sandtable_adapters.server.phone_calls import end_phone_call
from sandtable_adapters.server.served_world import ServedWorld
from sandtable_adapters.server.voice.message import PlatformMessage
from sandtable_adapters.server.voice.retell import call_id_in
from sandtable_adapters.server.voice.table import message_in
from sandtable_adapters.server.web import JsonResponse, Refusal, ServedRequest, Unreadable
from sandtable_engine.trial import ToolResult

_ENVELOPE_KEYS = ("arguments", "args")
_PLAIN_FORM = 'Send {"name": "<tool>", "arguments": {…}}, or the arguments to /webhook/<tool>.'


class WebhookHandlers:
    """The handlers of `/webhook` and `/webhook/<name>`."""

    def __init__(self, world: ServedWorld) -> None:
        self._world = world

    async def named_in_body(self, request: ServedRequest) -> JsonResponse:
        sent = request.json_object()
        if message := message_in(sent):
            return await self._from_platform(request, message)
        self._take_call_id(request, call_id_in(sent))
        session = self._world.session_for_tool_call(request)
        name = first(sent, "name", "tool")
        if not name or not isinstance(name, str):
            raise Unreadable(400, _PLAIN_FORM)
        arguments = first(sent, *_ENVELOPE_KEYS, "parameters")
        result = await session.call(name, arguments, "webhook")
        if result.status == 400 and arguments is None and sent.keys() - {"name", "tool", "call", *_ENVELOPE_KEYS}:
            session.note_unread(f"The arguments of {name} were not found. {_PLAIN_FORM}")
        return _response(result)

    async def named_in_path(self, request: ServedRequest) -> JsonResponse:
        name = request.path_params["name"]
        sent = await arguments_in(request, self._world.compiled.tools.get(name))
        if isinstance(sent, dict):
            return await self.call_tool(request, name, sent)
        request.check_size()
        session = self._world.session_for_tool_call(request)
        session.note_unread("The body must be a JSON object.")
        return _response(await session.call(name, sent, "webhook"), error_status=400)

    def is_from_platform(self, name: str, sent: dict[str, Any]) -> bool:
        """Whether what was sent to a tool's address is a platform's envelope, and not the tool's arguments."""
        params = self._params_of(name)
        return message_in(sent, params) is not None or bool(_call_id_beside_arguments(sent, params))

    async def call_tool(self, request: ServedRequest, name: str, sent: dict[str, Any]) -> JsonResponse:
        """Answer what was sent to a tool's address: its arguments, bare or in any envelope."""
        params = self._params_of(name)
        if message := message_in(sent, params):
            return await self._from_platform(request, message)
        self._take_call_id(request, _call_id_beside_arguments(sent, params))
        session = self._world.session_for_tool_call(request)
        return _response(await session.call(name, _unwrapped(sent, name, params), "webhook"))

    def _params_of(self, name: str) -> Container[str]:
        tool = self._world.compiled.tools.get(name)
        return tool.params if tool else ()

    def _take_call_id(self, request: ServedRequest, call_id: str) -> None:
        """Take the call id of a plain tool call. If a session was opened for it by hand, it becomes that one's."""
        manager = self._world.manager
        if not call_id:
            request.check_size()
            return
        request.call_id = call_id
        if manager and request.session_id is None and (waiting := manager.session_waiting_for(call_id)):
            manager.link(waiting, call_id)

    async def _from_platform(self, request: ServedRequest, message: PlatformMessage) -> JsonResponse:
        manager = self._world.manager
        request.call_id = message.call_id or request.call_id
        if manager and message.is_report:
            return JsonResponse(end_phone_call(manager, request, message))
        try:
            calls = message.tool_calls()
        except BadRecord as error:
            raise Unreadable(400, f"The message {error.message}") from None
        if not calls:
            if message.is_during_call:
                with suppress(Refusal):  # news of a phone call that has ended, say
                    self._world.session(request)  # which opens it, or restarts its idle timer
            return JsonResponse({})
        session = self._world.session_for_message(request)
        results = []
        for call in calls:
            results.append((call, await session.call(call.name, call.arguments, "webhook", same_reply=call.same_reply)))
        return JsonResponse(message.answer(results))


def _call_id_beside_arguments(sent: dict[str, Any], params: Container[str]) -> str:
    if "call" in params:
        return ""
    return call_id_in(sent)


def _unwrapped(sent: dict[str, Any], name: str, params: Container[str]) -> Any:
    """The arguments, sent bare or in an envelope. A key that is one of the tool's params is no part of an envelope."""
    for key in _ENVELOPE_KEYS:
        if key in sent and key not in params:
            return sent[key]
    if sent.get("name") == name and "name" not in params:  # an envelope with no arguments in it
        del sent["name"]
    if _call_id_beside_arguments(sent, params):
        del sent["call"]
    return sent


def _response(result: ToolResult, error_status: int = 200) -> JsonResponse:
    if result.ok:
        return JsonResponse(result.shared)
    return JsonResponse({"error": result.error}, error_status)
