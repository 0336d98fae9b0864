"""From the spans of one thread to its conversation."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from sandtable_adapters.recorded.conversation import (
    AgentLine,
    Answer,
    BadRecord,
    CallerLine,
    Conversation,
    RecordedCall,
)
from sandtable_adapters.recorded.fields import decoded
from sandtable_adapters.recorded.history import History, instructions_of, words_of
from sandtable_adapters.recorded.spans import Span
from sandtable_spec.language import MISSING

_CAPTURE = "Switch on the capture of content in the instrumentation."


def assemble(thread: str, spans: list[Span], tools: Collection[str]) -> Conversation | None:
    """The conversation that a thread's spans hold, or None if they are of something else, such as a health check."""
    traces: dict[str, list[Span]] = {}
    in_order = sorted(spans, key=_order)
    for span in in_order:
        if span.kind == "other" and span.call and span.name in tools:
            span.kind = "tool"
            span.problem = None
        traces.setdefault(span.trace, []).append(span)
    history = History()
    repeats = _repeats(in_order)
    conversation = Conversation([], id=thread)
    models = [span for span in in_order if span.kind == "model"]
    steps = [step for trace in traces.values() for step in _Trace(trace, repeats).steps(history, models)]
    for step in sorted(steps, key=lambda step: _order(step.after)):
        _take(step)
        conversation.usage += step.span.usage
    conversation.moves = history.moves
    conversation.instructions = list(dict.fromkeys(map(instructions_of, models)))
    if not conversation.moves:
        return None
    for move in conversation.moves:
        if isinstance(move, RecordedCall) and move.arguments is MISSING:
            raise BadRecord(f"the span of {move.name} does not have the call's arguments.", _CAPTURE)
    conversation.started_at = min((span.start for span in spans if span.start), default=None)
    conversation.ended_at = max((span.end for span in spans if span.end), default=None)
    return conversation


def _order(span: Span) -> tuple[float, bool, int]:
    """Times may be too coarse to settle it. A tool then runs before the request that has its result."""
    return span.start.timestamp() if span.start else 0, span.kind == "model", len(span.inputs)


class _Step(NamedTuple):
    """One thing to add to the history. Traces may overlap, so the steps of all are taken in the order of time."""

    add: Callable[[Span], None]
    span: Span
    after: Span


class _Trace:
    """What each span of one trace is to the conversation."""

    def __init__(self, spans: list[Span], repeats: set[int]) -> None:
        self._spans = spans
        self._by_id = {span.id: span for span in spans if span.id}
        self._models = self._model_calls(repeats)
        self._outermost = [span for span in self._models if not self._is_inside_a_tool(span)] or self._models
        callers = [span for span in self._outermost if _deals_in_calls(span)]
        self._instructions = {instructions_of(span) for span in callers}
        self._lines = {line for span in callers for line in _lines_in(span)}

    def steps(self, history: History, models_of_thread: list[Span]) -> Iterator[_Step]:
        whole_run = self._whole_run(models_of_thread)
        if whole_run:
            yield _Step(history.add_run_input, whole_run, self._spans[0])
        models = set(map(id, self._models))
        outermost = set(map(id, self._outermost))
        for span in self._spans:
            if id(span) in outermost and not self._is_an_aside(span):
                yield _Step(history.add_exchange, span, span)
            elif id(span) in models:
                yield _Step(history.add_aside, span, span)
            elif span.kind == "tool" and not self._repeats_a_tool_span(span):
                yield _Step(history.add_tool_run, span, span)
        if whole_run:
            yield _Step(history.add_run_output, whole_run, self._spans[-1])

    def _above(self, span: Span) -> Iterator[Span]:
        for _ in self._spans:  # bounded, in case the parents go round in a circle
            if span.parent not in self._by_id:
                return
            span = self._by_id[span.parent]
            yield span

    def _model_calls(self, repeats: set[int]) -> list[Span]:
        """One span for each call of a model, where a framework and the provider's SDK both trace it."""
        spans = [span for span in self._spans if span.kind == "model" and id(span) not in repeats]
        wrappers = {id(outer) for span in spans if span.outputs for outer in self._above(span)}
        calls: list[Span] = []
        for span in spans:
            is_empty = not (span.inputs or span.outputs or span.problem)
            is_wrapped = any(outer.kind == "model" for outer in self._above(span))
            if id(span) not in wrappers and not (is_empty and (is_wrapped or span.error)):
                calls.append(span)
        return calls

    def _is_inside_a_tool(self, span: Span) -> bool:
        """An agent that another uses as a tool is prompted by that agent, and answers to it."""
        return any(outer.kind == "tool" for outer in self._above(span))

    def _is_an_aside(self, span: Span) -> bool:
        """A model under other instructions that classifies or sums up the conversation, and takes no part in it."""
        if not self._instructions or _deals_in_calls(span) or instructions_of(span) in self._instructions:
            return False
        replies = [item.text for item in span.outputs if isinstance(item, AgentLine)]
        gives_data = all(isinstance(decoded(reply), dict) for reply in replies)
        is_apart = self._lines.isdisjoint(_lines_in(span))
        if span is self._outermost[-1]:  # it may be what words the reply
            return gives_data and is_apart
        return gives_data or is_apart

    def _repeats_a_tool_span(self, span: Span) -> bool:
        assert span.call
        return any(each.kind == "tool" and each.call and each.call.name == span.call.name for each in self._above(span))

    def _whole_run(self, models_of_thread: list[Span]) -> Span | None:
        """With no model's span, the first span that has an input or an output stands for the agent."""
        if any(span.kind == "model" for span in self._spans):
            return None
        for span in self._spans:
            if span.kind == "other" and (span.inputs or span.outputs or span.problem):
                return None if any(_begins_during(model, span) for model in models_of_thread) else span
        return None


def _begins_during(inner: Span, outer: Span) -> bool:
    if not (inner.start and outer.start and outer.end):
        return False
    return outer.start <= inner.start < outer.end


def _take(step: _Step) -> None:
    span = step.span
    try:
        if span.problem:
            raise BadRecord(*span.problem)
        if span.kind == "model" and not span.inputs and not span.outputs:
            raise BadRecord("is a model's call with no messages.", _CAPTURE)
        step.add(span)
    except BadRecord as bad:
        raise BadRecord(f'the span "{span.name or span.id}": {bad.message}', bad.fix) from None


def _deals_in_calls(span: Span) -> bool:
    return any(isinstance(item, RecordedCall | Answer) for item in (*span.inputs, *span.outputs))


def _lines_in(span: Span) -> set[str]:
    return {words_of(item) for item in span.inputs if isinstance(item, CallerLine | AgentLine)}


def _repeats(spans: list[Span]) -> set[int]:
    """The model spans that begin during another with the same reply. The two need not be in one trace."""
    repeats = set()
    running: list[Span] = []
    for span in spans:
        if span.kind != "model" or not span.outputs:
            continue
        running = [earlier for earlier in running if _begins_during(span, earlier)]
        if any(_reply_of(earlier) == _reply_of(span) for earlier in running):
            repeats.add(id(span))
        else:
            running.append(span)
    return repeats


def _reply_of(span: Span) -> list[object]:
    lines = [words_of(item) for item in span.outputs if isinstance(item, AgentLine)]
    calls = [(item.id, item.name, item.arguments) for item in span.outputs if isinstance(item, RecordedCall)]
    return ["".join(lines), calls]
