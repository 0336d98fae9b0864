"""A platform hangs up and transfers by itself, so only its report tells us of such a tool call."""

from collections import Counter
from typing import Any

from sandtable_adapters.recorded.conversation import Item, RecordedCall
from sandtable_adapters.server.sessions import Session
from sandtable_adapters.server.voice.message import Ending, PlatformMessage
from sandtable_engine.trial import Episode
from sandtable_spec.domain import Tool

_DESTINATION = "destination"


def make_platforms_last_call(session: Session, items: list[Item], report: PlatformMessage) -> list[Item]:
    """Make the hang-up or the transfer that ended a phone call, and give the report's items with it among them.

    It is made if it came last, and has what the domain's tool needs. Otherwise it counts as one that never came.
    """
    episode = session.episode
    tools = episode.compiled.tools
    ending = report.ending()
    listed = [item for item in items if isinstance(item, RecordedCall) and item.name in tools]
    missing = Counter(call.name for call in listed) - Counter(call.tool for call in episode.log.calls)
    if missing and missing == {listed[-1].name: 1}:
        last = listed[-1]
    elif ending and not missing and _is_yet_to_be_made(ending, episode):
        # The report has it under another name, such as that of a flow's node, or gives only the reason for the end.
        last = RecordedCall("", ending.tool, {})
        items = [*items, last]
    else:
        return items

    tool = tools[last.name]
    was_transferred = ending is not None and ending.destination is not None
    is_transfer = tool.name == report.transfer_tool or (was_transferred and _DESTINATION in tool.params)
    is_named_by_report = ending is not None and tool.name == ending.tool
    arguments = _arguments(tool, last, ending)
    if arguments is not None and (tool.ends_call or is_transfer or is_named_by_report):
        session.call_now(tool.name, arguments, "webhook")
    return items


def _is_yet_to_be_made(ending: Ending, episode: Episode) -> bool:
    """Whether the domain has a tool for this ending, which the phone call has not used."""
    tool = episode.compiled.tools.get(ending.tool)
    if tool is None or episode.ended or any(call.tool == tool.name for call in episode.log.calls):
        return False
    return tool.ends_call or ending.destination is not None


def _arguments(tool: Tool, call: RecordedCall, ending: Ending | None) -> dict[str, Any] | None:
    """The tool's arguments, or None if the report lacks one that it requires."""
    sent = call.arguments if isinstance(call.arguments, dict) else {}
    if ending and ending.destination:
        sent = {_DESTINATION: ending.destination} | sent
    arguments = {}
    for name, param in tool.params.items():
        if name in sent:
            arguments[name] = sent[name]
        elif param.required and param.enum and len(param.enum) == 1:
            arguments[name] = param.enum[0]  # a platform does not ask the model for a transfer's only destination
        elif param.required:
            return None
    return arguments
