"""The start of a stored conversation, from which a new trial goes on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sandtable_engine.errors import PlayError
from sandtable_engine.grading.log import show
from sandtable_engine.markup import spoken
from sandtable_engine.models import AssistantText, Message, Reply, ToolOutput, ToolOutputs, ToolRequest, UserText
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.protocols import SILENCE, Exchange
from sandtable_engine.world.source import ToolResult
from sandtable_spec.results import AgentEvent, Event, ToolEvent, UserEvent

_NO_RESULT = "No result came back."


@dataclass(frozen=True)
class Prefix:
    """Some whole turns of a stored conversation, and the caller's line that began the next."""

    events: Sequence[Event]
    """All that came before `line`, without the domain's greeting."""
    line: str
    clock: str | None
    hangs_up: bool = False
    runs_backend: bool = True
    """If false, a back end is given the rows that its calls wrote then, and does not run those calls again."""

    def replay_on(self, episode: Episode) -> None:
        """Put the whole turns through a new episode. Raises PlayError if they would not go as they did."""
        for event in self.events:
            if isinstance(event, UserEvent):
                episode.user_said(event.text)
            elif isinstance(event, AgentEvent):
                episode.agent = event.agent
                # Its latency was another agent's, so it is left unknown.
                episode.agent_said(event.text, unheard=not _was_heard(event), latency_ms=0)
            else:
                self._call_again(episode, event)
        episode.agent = None

    def _call_again(self, episode: Episode, event: ToolEvent) -> None:
        result = episode.replay_call(event, live=self.runs_backend)
        turn = len(episode.log.user_lines)
        if difference := changed_result(event, result, episode.crash):
            raise PlayError(f"in turn {turn}, {difference}")
        if episode.ended:
            raise PlayError(f"in turn {turn}, {event.name} would now end the conversation")

    @cached_property
    def history(self) -> list[Message]:
        """The whole turns as the agent knew them. Reasoning is not stored, and calls get new ids."""
        messages: list[Message] = []
        for event in self.events:
            if isinstance(event, UserEvent):
                _end_turn(messages)
                messages.append(UserText(event.text))
            elif isinstance(event, ToolEvent):
                if not event.by:
                    add_call(messages, event)
            elif _was_heard(event):
                messages.append(AssistantText("\n\n".join([*_take_words(messages), spoken(event.text)])))
        _end_turn(messages)
        return messages

    def exchanges(self, greeting: str | None) -> list[Exchange]:
        """The conversation as the caller knew it, up to its last line."""
        exchanges: list[Exchange] = []
        heard = [greeting] if greeting else []
        for event in [*self.events, UserEvent(text=self.line)]:
            if isinstance(event, AgentEvent) and _was_heard(event):
                heard.append(spoken(event.text))
            elif isinstance(event, UserEvent):
                nothing = SILENCE if exchanges else None
                exchanges.append(Exchange("\n\n".join(heard) or nothing, event.text))
                heard = []
        return exchanges

    def caller_calls(self) -> dict[int, list[ToolEvent]]:
        """The caller's tool calls, by the turn whose line came after them."""
        by_turn: dict[int, list[ToolEvent]] = {}
        turn = 1
        for event in self.events:
            if isinstance(event, UserEvent):
                turn += 1
            elif isinstance(event, ToolEvent) and event.by:
                by_turn.setdefault(turn, []).append(event)
        return by_turn


def changed_result(event: ToolEvent, result: ToolResult, crash: str | None) -> str | None:
    """How a logged call's result differs now that it is made again, or None if it is the same."""
    if (event.ok, event.result, event.error) == (result.ok, result.shared, result.error):
        return None
    return (
        f"{event.name} with {show(event.args)} would now return something else"
        f"\n      the agent saw: {_show_result(event.ok, event.result, event.error)}"
        f"\n      now: {crash or _show_result(result.ok, result.shared, result.error)}"
    )


def _show_result(ok: bool, data: object, error: str | None) -> str:
    return show(data if ok else f"Error: {error}", 2000)


def _was_heard(event: AgentEvent) -> bool:
    """Release 0.1.0 stored reasoning as a line like any other."""
    return not event.unheard and bool(spoken(event.text))


def _take_words(messages: list[Message]) -> list[str]:
    """Remove the agent's words from the end, if it has just spoken, so that more can join them."""
    if messages and isinstance(last := messages[-1], AssistantText):
        messages.pop()
        return [last.text]
    return []


def add_call(messages: list[Message], event: ToolEvent) -> None:
    """Add a stored call and its result to the history of the side that made it."""
    call = ToolRequest(f"call{event.index:05}", event.name, event.args)  # Mistral wants nine letters and digits
    result = ToolResult(event.ok, event.result, event.error)
    if event.unseen:
        result = ToolResult(ok=False, error=_NO_RESULT)
    output = ToolOutput(call.id, result.text, not result.ok)
    match messages[-2:]:
        case [Reply() as reply, ToolOutputs(outputs)] if event.same_reply:
            messages[-2:] = [Reply(reply.text, [*reply.calls, call]), ToolOutputs([*outputs, output])]
        case _:
            words = "".join(_take_words(messages))
            messages += [Reply(words, [call]), ToolOutputs([output])]


def _end_turn(messages: list[Message]) -> None:
    """Some providers want words of the agent's before the caller's next."""
    if messages and not isinstance(messages[-1], AssistantText):
        messages.append(AssistantText(SILENCE))
