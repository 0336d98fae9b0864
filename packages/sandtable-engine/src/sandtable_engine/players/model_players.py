"""A model as the agent and as the caller, whichever provider serves it."""

from collections.abc import Callable
from dataclasses import replace

from sandtable_engine.errors import AgentFailure, CallerFailure, PlayError
from sandtable_engine.markup import spoken
from sandtable_engine.models import (
    AssistantText,
    Model,
    OnUsage,
    Reply,
    Request,
    ToolOutput,
    ToolOutputs,
    UserText,
    ask,
)
from sandtable_engine.players.player import AgentPlayer, Built, CallerPlayer, Given, Options, Player
from sandtable_engine.trial import OUT_OF_ROUNDS, Agent, Answered, CallerBrief, Step, TrialHandle
from sandtable_engine.trial.prefix import add_call
from sandtable_spec import SandtableError
from sandtable_spec.settings import setting

_TRIES = 3
_MOST_CALLER_ROUNDS = 8
_NUDGE = "(Nothing came through. Please say your next line.)"
_SPEAK_FIRST = "You have phoned the business, and it has picked up. Say why you are calling."
_FAILED_STOPS = {
    "context_overflow": "overflowed its context",
    "refused": "was refused by its provider's filter",
    "malformed": "kept giving answers that its provider could not read",
}


def model_agent(model: Model, options: Options) -> AgentPlayer:
    """A player for a model as the agent. It is given the domain's prompt and tools."""
    if options.system_prompt is not None and not options.system_prompt.strip():
        raise SandtableError(
            f"The system prompt is empty. Write one in its file, or leave out {setting('system_prompt')}."
        )

    def build(trial: TrialHandle) -> Agent:
        prompt = trial.prompt(without_policy=options.without_policy, template=options.system_prompt)
        return _ModelAgent(model, trial, prompt)

    name = model.spec
    if options.without_policy:
        name += " (without policy)"
    player = _played_by(model, name, build)
    return replace(player, system_prompt=options.system_prompt, without_policy=options.without_policy)


def model_caller(model: Model) -> CallerPlayer:
    """A player for a model as the caller."""
    return _played_by(model, model.spec, lambda brief: _ModelCaller(model, brief))


def _played_by(model: Model, name: str, build: Callable[[Given], Built]) -> Player[Given, Built]:
    return Player(
        name,
        build,
        identity=model.identity,
        models=[model.name],
        secrets=model.secrets,
        check=model.check,
        close=model.aclose,
        takes_history=True,
        is_sent_prompt=True,
    )


async def _next_reply(model: Model, request: Request, on_usage: OnUsage, failure: type[Exception]) -> Reply | None:
    """The model's next reply with anything in it, added to the request. None if it stays silent though nudged."""
    for attempt in range(_TRIES):
        if attempt > 0:
            request.messages.append(UserText(_NUDGE))
        reply = await ask(model, request, on_usage)
        if why := _FAILED_STOPS.get(reply.stop):
            raise failure(reply.explain(f"{model.spec} {why}"))
        if spoken(reply.text) or (reply.calls and request.tools):
            if reply.calls and not request.tools:
                # Calls that were never offered get no results, and a provider refuses a history with those missing.
                request.messages.append(AssistantText(reply.text))
            else:
                request.messages.append(reply)
            return reply
    if reply.detail:
        raise failure(reply.explain(f"{model.spec} answered nothing, {_TRIES} times in a row"))
    return None


class _ModelAgent:
    def __init__(self, model: Model, trial: TrialHandle, prompt: str) -> None:
        self._model = model
        self._trial = trial
        self._request = Request(prompt, tools=trial.tools)
        self._spoke_this_turn = False
        if trial.greeting and trial.greeting not in prompt:
            self._request.messages.append(AssistantText(trial.greeting))
        self._request.messages.extend(trial.history)

    async def reply(self, message: str) -> str:
        self._request.messages.append(UserText(message))
        self._spoke_this_turn = False
        reply = await self._trial.take_turn(self._step, self._answered)
        if isinstance(self._request.messages[-1], ToolOutputs):
            self._request.messages.append(AssistantText(OUT_OF_ROUNDS))
        return reply

    async def _step(self) -> Step:
        reply = await _next_reply(self._model, self._request, self._trial.record_usage, AgentFailure)
        if reply is None:
            if self._spoke_this_turn:
                return Step("")  # it said its piece beside its calls, and has nothing to add
            raise AgentFailure(f"{self._model.spec} answered nothing, {_TRIES} times in a row.")
        text = spoken(reply.text)
        if text:
            self._spoke_this_turn = True
        return Step(text, reply.calls)

    def _answered(self, answered: Answered) -> None:
        self._request.messages.append(_outputs(answered))


class _ModelCaller:
    """A model as the caller. The roles are swapped for it: the agent's words are its user messages."""

    def __init__(self, model: Model, brief: CallerBrief) -> None:
        self._model = model
        self._brief = brief
        self._request = Request(brief.prompt, tools=brief.tools.specs if brief.tools else ())
        self._first_bad_line: int | None = None
        """Its place among the messages, if a line of this turn has been put back."""
        self._last_try = ""
        messages = self._request.messages
        for turn, (heard, said) in enumerate(brief.history, 1):
            messages.append(UserText(heard or _SPEAK_FIRST))
            for call in brief.earlier_calls.get(turn, ()):
                add_call(messages, call)
            messages.append(AssistantText(said))

    async def speak(self, heard: str | None) -> str:
        if self._first_bad_line is not None:
            # The good line is kept as plain text, since a reply's reasoning is signed with all that came before it.
            self._replace_bad_lines([AssistantText(self._last_try)])
            self._first_bad_line = None
        messages = self._request.messages
        opening = self._brief.opening
        messages.append(UserText(heard or _SPEAK_FIRST))
        if opening and len(messages) == 1:
            messages.append(AssistantText(opening))
            return opening
        return await self._next_line()

    async def try_again(self, note: str) -> str:
        if self._first_bad_line is None:
            self._first_bad_line = len(self._request.messages) - 1
        else:
            self._replace_bad_lines([])  # being shown its mistake has not helped
        self._request.messages.append(UserText(note))
        self._last_try = await self._next_line()
        return self._last_try

    def _replace_bad_lines(self, kept: list[AssistantText]) -> None:
        """Take this turn's bad lines and their notes out, since a model copies what it sees that it has said."""
        request = self._request
        start = self._first_bad_line
        if any(isinstance(message, ToolOutputs) for message in request.messages[start:]):
            return  # it must remember what it has done
        self._request = Request(request.system, [*request.messages[:start], *kept], request.tools)

    async def _next_line(self) -> str:
        """All that it says, beside its tool calls and after them."""
        tools = self._brief.tools
        said: list[str] = []
        for _ in range(_MOST_CALLER_ROUNDS):
            reply = await _next_reply(self._model, self._request, self._brief.record_usage, PlayError)
            if reply is None:
                raise CallerFailure(f"{self._model.spec} answered nothing, {_TRIES} times in a row.")
            text = spoken(reply.text)
            if not (tools and reply.calls):
                return " ".join([*said, text])
            results = [await tools.acall(call.name, call.arguments, checked=True) for call in reply.calls]
            self._request.messages.append(_outputs(list(zip(reply.calls, results, strict=True))))
            # Words beside a call that failed, such as "Restarting it now", would not be true.
            if text and all(result.ok for result in results):
                said.append(text)
        raise CallerFailure(f"it called its tools {_MOST_CALLER_ROUNDS} times in a row, and never finished its turn.")


def _outputs(answered: Answered) -> ToolOutputs:
    return ToolOutputs([ToolOutput(call.id, result.text, not result.ok) for call, result in answered])
