"""One conversation and its verdict."""

from typing import Annotated, Any, Literal, TypeGuard

from pydantic import Field

from sandtable_spec.results.attribution import Attribution, PutBack
from sandtable_spec.results.record import Count, Milliseconds, Omittable, Record, UnlessEmpty
from sandtable_spec.results.usage import Usage

CheckKind = Literal["invariant", "state", "called", "not_called", "caller", "reply", "not_said", "python", "runtime"]
EndReason = Literal["user_stop", "max_turns", "error", "tool_stop"]
Outcome = Literal["passed", "failed", "skipped"]


class Quote(Record):
    """Words that decided a finding, in a line of the agent's or of the caller's."""

    event_index: Count = Field(description="The line's place in the trial's `events`.")
    words: str = Field(description="Exactly as in that line.")


class Check(Record):
    """One rule or expectation that a trial was held to, and whether it passed."""

    id: str
    kind: CheckKind
    passed: bool
    detail: str = ""
    expected: Omittable[str] = Field(default=None, description="On a failed check, to show beside `actual`.")
    actual: Omittable[str] = None
    event_index: Omittable[Count] = Field(default=None, description="The event at fault, where there is one.")
    quotes: UnlessEmpty[list[Quote]] = Field(default_factory=list, description="For an expectation that failed.")


class Violation(Record):
    """One breach of a rule, and where it happened."""

    invariant: str
    description: str = ""
    detail: str = ""
    call_index: Omittable[Count] = Field(default=None, description="The `index` of the agent's tool event.")
    message_index: Omittable[Count] = Field(default=None, description="Counts the agent's messages, from 0.")
    event_index: Omittable[Count] = Field(default=None, description="The place in the trial's `events`.")
    words: Omittable[str] = Field(default=None, description="The offending words, exactly as in the message.")
    quotes: UnlessEmpty[list[Quote]] = Field(default_factory=list, description="Deciding words in other lines.")


class SoftResult(Record):
    """Whether a trial broke a soft rule that applied to it."""

    id: str
    broken: bool
    violations: list[Violation] = Field(default_factory=list)


class Doubt(Record):
    """A rule or an expectation that could not be checked in a trial. It counts as neither kept nor broken."""

    id: str
    kind: CheckKind = "invariant"
    soft: UnlessEmpty[bool] = False
    cause: str
    fix: UnlessEmpty[str] = ""
    event_index: Omittable[Count] = Field(default=None, description="The call that could not be checked.")

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".rstrip()


class Change(Record):
    """A row that was added, changed or removed."""

    table: str
    key: str
    kind: Literal["insert", "update", "delete"]
    before: Omittable[dict[str, Any]] = None
    after: Omittable[dict[str, Any]] = None


class InjectedFault(Record):
    """The failure or delay that a task's fault gave a call."""

    error: Omittable[Literal["timeout", "rate_limit", "server_error"]] = None
    status: Omittable[int] = None
    retry_after: Omittable[int | float] = None
    after_commit: UnlessEmpty[bool] = False
    latency_ms: UnlessEmpty[Milliseconds] = 0


class BackendCall(Record):
    """What a call did in the user's own back end."""

    status: Omittable[int] = Field(default=None, description="200, or that of a refusal. None if it was not run.")
    bug: Omittable[str] = Field(default=None, description="Why it gave no answer, if it met a bug or hung.")
    changes: UnlessEmpty[list[Change]] = Field(default_factory=list)
    settled: UnlessEmpty[list[Change]] = Field(
        default_factory=list, description="Before the call: what the back end made of rows that were set in it."
    )


class UserEvent(Record):
    """A line that the caller said."""

    type: Literal["user"] = "user"
    text: str


class AgentEvent(Record):
    """A line that the agent said."""

    type: Literal["agent"] = "agent"
    text: str
    latency_ms: Milliseconds = Field(default=0, description="From the caller's line to these words; 0 if unknown.")
    unheard: UnlessEmpty[bool] = Field(default=False, description="Never reached the caller: shown, not graded.")
    scripted: UnlessEmpty[bool] = Field(default=False, description="The domain's greeting, not the agent's words.")
    agent: Omittable[str] = Field(default=None, description="Which of several agents said it.")


class ToolEvent(Record):
    """A tool call, with its result."""

    type: Literal["tool"] = "tool"
    by: Omittable[Literal["caller"]] = Field(default=None, description="Left out of the agent's calls.")
    index: Count = Field(description="Counts the calls of the side that made it, from 0.")
    name: str
    args: Any = Field(default=None, description="As sent; the raw text if that was not a JSON object.")
    ok: bool
    result: Omittable[Any] = None
    error: Omittable[str] = None
    violations: list[Violation] = Field(default_factory=list)
    soft: UnlessEmpty[list[Violation]] = Field(default_factory=list)
    fault: Omittable[InjectedFault] = None
    event_changes: UnlessEmpty[list[Change]] = Field(default_factory=list)
    backend: Omittable[BackendCall] = None
    via: Omittable[str] = None
    agent: Omittable[str] = Field(default=None, description="Which of several agents made it.")
    same_reply: UnlessEmpty[bool] = Field(
        default=False, description="Asked for together with the call before it, whose result the agent had not seen."
    )
    not_run: UnlessEmpty[bool] = Field(default=False, description="Only checked as an attempt. `error` says why.")
    unseen: UnlessEmpty[bool] = Field(default=False, description="The agent was never given its result.")
    between: Omittable[tuple[Count, Count]] = Field(
        default=None, description="Served, and its place is in doubt: the fewest and most lines that came before it."
    )
    unanswered: UnlessEmpty[bool] = Field(default=False, description="Recorded elsewhere, with no result in the log.")
    crashed: UnlessEmpty[bool] = Field(default=False, description="The tool met a bug in the domain.")


Event = Annotated[UserEvent | AgentEvent | ToolEvent, Field(discriminator="type")]


def is_agent_call(event: Event) -> TypeGuard[ToolEvent]:
    """Whether an event is a tool call of the agent's, and not a line or a tool call of the caller's."""
    return event.type == "tool" and event.by is None


class CallerNote(Record):
    """A line in which the simulated caller left its role."""

    turn: Count
    text: str
    why: str


class Restart(Record):
    """An earlier attempt at a trial, which was skipped or cut short."""

    error: str
    usage: Usage = Field(default_factory=Usage)
    events: UnlessEmpty[list[Event]] = Field(
        default_factory=list, description="Its conversation, unless the next attempt went on from it."
    )


class JudgedVerdict(Record):
    """A model judge's verdict on one criterion."""

    id: str
    criterion: str = Field(description="The text that was judged.")
    verdict: Literal["pass", "fail", "not_applicable"]
    quote: str = ""
    reason: str = ""
    quote_found: bool = True


class Judgement(Record):
    """A model judge's verdicts on one trial."""

    model: str
    verdicts: list[JudgedVerdict] = Field(default_factory=list)
    error: Omittable[str] = None


class Recording(Record):
    """Where a conversation that was held elsewhere came from."""

    format: str = Field(default="", description="The log's format, as `grade --format` names it.")
    file: str = ""
    line: Omittable[Count] = Field(default=None, description="Where the conversation starts in that file.")
    id: Omittable[str] = Field(default=None, description="The platform's own id for the conversation.")
    started_at: Omittable[str] = Field(default=None, description="When it began, in ISO 8601 and UTC.")
    trusted: UnlessEmpty[bool] = Field(default=False, description="The results are the log's own, not the world's.")
    from_prompt: UnlessEmpty[list[str]] = Field(
        default_factory=list, description="The values in the log's system prompt that the agent went on to say."
    )
    unread: UnlessEmpty[bool] = Field(default=False, description="It could not be read. The trial's error says why.")


class Trial(Record):
    """One conversation on one task, with its verdict."""

    task_id: str
    trial: Count = Field(description="From 0 here, and from 1 wherever a person reads or types it.")
    passed: bool
    skipped: UnlessEmpty[bool] = False
    checks: list[Check] = Field(default_factory=list)
    violations: list[Violation] = Field(default_factory=list)
    soft: list[SoftResult] = Field(default_factory=list)
    checked: list[str] = Field(default_factory=list, description="The rules that were found kept or broken.")
    could_not_tell: UnlessEmpty[list[Doubt]] = Field(default_factory=list)
    events: list[Event] = Field(default_factory=list)
    changes: list[Change] = Field(default_factory=list)
    reference_run: UnlessEmpty[list[ToolEvent]] = Field(
        default_factory=list, description="The reference as a back end ran it, if the end state must match it."
    )
    caller_notes: UnlessEmpty[list[CallerNote]] = Field(default_factory=list)
    put_back: UnlessEmpty[list[PutBack]] = Field(default_factory=list)
    attribution: Omittable[Attribution] = None
    end_reason: EndReason = "user_stop"
    error: Omittable[str] = None
    agent_failed: UnlessEmpty[bool] = Field(default=False, description="The error was the agent's own doing.")
    caller_failed: UnlessEmpty[bool] = Field(default=False, description="The error was the caller's own doing.")
    played_to: Omittable[EndReason] = Field(
        default=None, description="How the conversation itself ended, when only grading it met the error."
    )
    unspoken: UnlessEmpty[bool] = Field(default=False, description="Only the calls are known, not what was said.")
    caller_unseen: UnlessEmpty[bool] = Field(
        default=False, description="The caller has tools, and was not played here, so its calls are not known."
    )
    order_inferred: UnlessEmpty[bool] = Field(
        default=False, description="The turns that the calls fell in are a guess, so no check rests on them."
    )
    unreproduced: UnlessEmpty[bool] = Field(
        default=False, description="Recorded elsewhere, with a tool result that the world does not give."
    )
    recording: Omittable[Recording] = None
    call_id: Omittable[str] = Field(default=None, description="A served conversation's id in the system that drove it.")
    turns: Count = 0
    duration_ms: Milliseconds = 0
    clock: Omittable[str] = None
    usage: Usage = Field(default_factory=Usage)
    restarts: UnlessEmpty[list[Restart]] = Field(default_factory=list)
    judged: Omittable[Judgement] = None

    @property
    def outcome(self) -> Outcome:
        if self.skipped:
            return "skipped"
        if self.passed:
            return "passed"
        return "failed"

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]
