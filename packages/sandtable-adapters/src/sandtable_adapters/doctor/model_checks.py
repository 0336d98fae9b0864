"""The checks on a model as the agent or the caller."""

import re
from collections.abc import Awaitable, Callable
from typing import Literal

from sandtable_adapters.doctor import requests
from sandtable_adapters.doctor.checklist import Checklist
from sandtable_adapters.doctor.impatient import Busy, ImpatientModel, is_refusal
from sandtable_adapters.models.failures import KeyRefused
from sandtable_adapters.models.formats.calls import as_object
from sandtable_adapters.models.inspection import Inspection
from sandtable_engine.errors import PlayError
from sandtable_engine.models import Model, Reply, Request, ToolOutput, ToolOutputs, UserText, ask, ask_json
from sandtable_engine.players import ToolSpecs
from sandtable_spec import SandtableError
from sandtable_spec.diagnosis import SetupCheck, SideDiagnosis, Status
from sandtable_spec.prices import Prices, cost, price_of
from sandtable_spec.results import Tokens
from sandtable_spec.settings import setting
from sandtable_spec.text import plural
from sandtable_spec.unparsed_calls import TURN_ON_THE_PARSER, looks_like_tool_call

_OWN_CHECKS = {"agent": ["tool call", "tool result"], "caller": ["second turn"]}
_BAD_STOPS = {
    "cut_off": "The answer was cut off at the token limit",
    "refused": "The provider's filter refused a harmless request",
    "context_overflow": "A request of a few lines was too long for the model's context",
    "malformed": "The provider could not read its own model's answer",
}
_ROUNDS_FOR_RESULT = 2
_CHECK_THE_URL = "Check the base URL, that the server is running, and any proxy."
_TURN_ON_TOOLS = f"Choose a model that can call tools. {TURN_ON_THE_PARSER}"
_CHECK_THE_TEMPLATE = "Choose another model. On your own server, check its chat template."


class UnusableReply(PlayError):
    """The endpoint answered, with nothing that a conversation could go on from."""


class ModelChecks:
    """The checks on one model. Each adds its own outcome, and one that is never reached stays "not checked"."""

    def __init__(self, model: Model, role: Literal["agent", "caller"], prices: Prices, tools: ToolSpecs | None) -> None:
        self._model = ImpatientModel(model)
        self._inspection = Inspection(model)
        self._role = role
        self._prices = prices
        self._domain_tools = tools
        self._checks = Checklist(lambda: model.secrets)
        self._used: list[Tokens] = []
        self._was_busy = False
        self._greeting = requests.greeting()
        self._parcel = requests.parcel_question()

    async def run(self) -> SideDiagnosis:
        """Make every check that can be made."""
        try:
            if await self._check_set_up() and await self._check_first_answer():
                await self._check_the_rest()
        finally:
            await self._model.aclose()
        self._check_price()
        spent = cost(Tokens.total(self._used), self._model.name, self._prices) if self._used else 0
        return SideDiagnosis(
            role=self._role,
            name=self._model.spec,
            checks=self._in_order(),
            model_calls=len(self._used),
            cost_usd=spent,
            was_busy=self._was_busy,
        )

    def _in_order(self) -> list[SetupCheck]:
        names = ["set-up", "connection", "key", "model", *_OWN_CHECKS[self._role]]
        if self._domain_tools:
            names.append("domain's tools")
        names += ["reasoning", "structured output", "settings", "usage", "price"]
        return [self._checks.made.get(name) or SetupCheck(name=name, status="not checked", detail="") for name in names]

    async def _ask(self, request: Request) -> Reply:
        """The model's reply, which is added to the request. Raises UnusableReply if it has no words and no call."""
        reply = await ask(self._model, request, self._count)
        if reply.text or reply.calls:
            request.messages.append(reply)
            return reply
        raise UnusableReply(reply.explain(_BAD_STOPS.get(reply.stop, "The model answered with nothing")))

    def _count(self, _: str, tokens: Tokens) -> None:
        self._used.append(tokens)

    async def _check_set_up(self) -> bool:
        try:
            await self._model.check()
        except SandtableError as error:
            self._checks.add_error("set-up", "failed", error)
            return False
        self._checks.add("set-up", "passed", "Nothing that is needed to send a request is missing.")
        return True

    async def _check_first_answer(self) -> bool:
        """Ask with no tools and no schema, so that a refusal can only be about the address, the key or the model."""
        try:
            reply = await self._ask(self._greeting)
        except UnusableReply as error:
            self._pass_connection()
            self._pass_key()
            self._checks.add_error("model", "failed", error, _CHECK_THE_TEMPLATE)
            return False
        except PlayError as error:
            self._blame_first_error(error)
            return False
        self._pass_connection()
        self._pass_key()
        if other := self._inspection.other_name():
            detail = f"The answer came from {self._checks.quote(other)}, and not from the model that was named."
            self._checks.add("model", "warning", detail, "If that is not the same model, correct the name.")
        else:
            self._checks.add("model", "passed", f"It answered {self._checks.quote(reply.text)}")
        return True

    def _pass_connection(self) -> None:
        self._checks.add("connection", "passed", f"{self._model.identity.get('endpoint', 'The provider')} answers.")

    def _pass_key(self) -> None:
        if credentials := self._inspection.credentials():
            self._checks.add("key", "passed", f"The endpoint took {credentials}.")
        else:
            self._checks.add("key", "passed", "None was sent, and the endpoint needs none.")

    def _blame_first_error(self, error: PlayError) -> None:
        was_answered = is_refusal(error)
        if was_answered:
            self._pass_connection()
        if isinstance(error, KeyRefused):
            self._checks.add_error("key", "failed", error, "Set the variable that holds this provider's key.")
        elif was_answered:
            self._add_failure("model", error, "Correct what the provider names, or choose another model.")
        else:
            self._add_failure("connection", error, _CHECK_THE_URL)

    def _add_failure(self, name: str, error: PlayError, fix: str, status: Status = "failed") -> None:
        """A provider that is busy, down or slow proves nothing either way."""
        if isinstance(error, Busy):
            self._was_busy = True
            self._checks.add_error(name, "not checked", error)
        else:
            self._checks.add_error(name, status, error, fix)

    async def _attempt(self, name: str, check: Callable[[], Awaitable[None]], fix: str) -> bool:
        """Make a check, which fails if its request does. Returns whether it passed."""
        try:
            await check()
        except PlayError as error:
            self._add_failure(name, error, fix)
        return self._checks.made[name].status == "passed"

    async def _check_the_rest(self) -> None:
        if self._role == "caller":
            await self._attempt("second turn", self._check_second_turn, _CHECK_THE_TEMPLATE)
        elif await self._attempt("tool call", self._check_tool_call, _TURN_ON_TOOLS):
            await self._attempt("tool result", self._check_tool_result, _CHECK_THE_TEMPLATE)
        if self._domain_tools:
            await self._attempt("domain's tools", self._check_domain_tools, "Change the tool that the provider names.")
        await self._check_structured_output()
        self._check_settings()
        self._check_usage()

    async def _check_second_turn(self) -> None:
        await self._go_on(self._greeting, UserText("Thank you. Now please say goodbye."))
        self._checks.add("second turn", "passed", "It went on from its own first answer.")

    async def _check_tool_call(self) -> None:
        reply = await self._ask(self._parcel)
        quote = self._checks.quote
        if not reply.calls:
            if looks_like_tool_call(reply.text) or re.search(rf"{requests.TOOL}[\"']?\s*[({{,]", reply.text):
                detail = f"The tool call came back as text, so the server did not parse it: {quote(reply.text)}"
            else:
                detail = f"It was told to call a tool, and only said {quote(reply.text)}"
            self._checks.add("tool call", "failed", detail, _TURN_ON_TOOLS)
            return
        call = reply.calls[0]
        if call.name == requests.TOOL and requests.PARCEL in str(as_object(call.arguments).get("parcel_number")):
            self._checks.add("tool call", "passed", "It called the tool, with the right argument.")
        else:
            made = quote(f"{call.name} {call.arguments}")
            detail = f"It was told to call {requests.TOOL} for parcel {requests.PARCEL}, and called {made}"
            self._checks.add("tool call", "failed", detail, "Choose a model that is better at calling tools.")

    async def _check_tool_result(self) -> None:
        reply = self._parcel.messages[-1]
        assert isinstance(reply, Reply)
        for _ in range(_ROUNDS_FOR_RESULT):
            results = ToolOutputs([ToolOutput(call.id, requests.RESULT) for call in reply.calls])
            reply = await self._go_on(self._parcel, results)
            if requests.TOWN.lower() in reply.text.lower():
                self._checks.add("tool result", "passed", "Its answer used the tool's result.")
                return
            if not reply.calls:
                break
        did = "kept calling the tool" if reply.calls else f"said {self._checks.quote(reply.text)}"
        detail = f"The endpoint took the tool's result, but the model did not use it. It {did}"
        self._checks.add("tool result", "failed", detail, _CHECK_THE_TEMPLATE)

    async def _go_on(self, request: Request, message: UserText | ToolOutputs) -> Reply:
        """Ask again, which sends the model's last reply back. That is also the check on its reasoning."""
        earlier = request.messages[-1]
        request.messages.append(message)
        reply = await self._ask(request)
        if "reasoning" not in self._checks.made and isinstance(earlier, Reply):
            self._check_reasoning(earlier)
        return reply

    def _check_reasoning(self, sent_back: Reply) -> None:
        fate = self._inspection.reasoning_of(sent_back)
        if fate == "sent back":
            self._checks.add("reasoning", "passed", "Its reasoning was sent back to it, and the endpoint took it.")
        elif fate == "left out":
            detail = "The endpoint refuses to take its model's reasoning back, so a run leaves that out."
            self._checks.add("reasoning", "warning", detail, "Nothing needs doing, but the model may do less well.")
        else:
            self._checks.add("reasoning", "not checked", "No reasoning was seen in its answer, so none was tried.")

    async def _check_domain_tools(self) -> None:
        tools = self._domain_tools or ()
        reply = await ask(self._model, requests.greeting(tools), self._count)
        if reply.stop == "context_overflow":
            detail = reply.explain("The tools alone are too long for the model's context")
            self._checks.add("domain's tools", "failed", detail, "Give the model a longer context.")
        else:
            self._checks.add(
                "domain's tools", "passed", f"The endpoint took the domain's {plural(len(tools), 'tool')}."
            )

    async def _check_structured_output(self) -> None:
        name = "structured output"
        fix = "A run does not need this. Choose another model as the judge, and for drafting a domain."
        try:
            await ask_json(self._model, requests.colour_question(), self._count, requests.check_colour)
        except PlayError as error:
            self._add_failure(name, error, fix, "warning")
        else:
            if self._inspection.enforces_schema():
                self._checks.add(name, "passed", "Its JSON fits the schema that was sent.")
            else:
                self._checks.add(name, "passed", "Its JSON fits. The endpoint takes no schema, so it is in the prompt.")

    def _check_settings(self) -> None:
        losses = self._inspection.losses()
        if losses is None:
            self._checks.add("settings", "not checked", "This adapter does not say what it sends.")
        elif losses:
            fix = "A run goes on without it. To get it back, use the provider's own endpoint or a newer model."
            self._checks.add("settings", "warning", "\n".join(losses), fix)
        else:
            self._checks.add("settings", "passed", "The endpoint refused no setting that affects a run.")

    def _check_usage(self) -> None:
        used = Tokens.total(self._used)
        read = used.input + used.cache_read + used.cache_write
        if used.unreported or not (read and used.output):
            detail = f"{used.unreported or used.calls} of {used.calls} answers came with no count of their tokens."
            fix = f"A run's cost will be unknown, so {setting('max_cost')} cannot work. Have the server report usage."
            self._checks.add("usage", "warning", detail, fix)
        else:
            self._checks.add("usage", "passed", f"It counted {read:,} tokens in and {used.output:,} out.")

    def _check_price(self) -> None:
        name = self._model.name
        if price := price_of(name, self._prices):
            detail = f"A million tokens cost ${price.input:g} in and ${price.output:g} out."
            self._checks.add("price", "passed", detail)
        else:
            detail = f"There is none for {name}, so a run's cost will be unknown and {setting('max_cost')} is refused."
            entry = f'{{"{name}": {{"input": 2, "output": 10}}}}'
            fix = f"Give {setting('prices')} a file with its dollars for a million tokens, such as {entry}"
            self._checks.add("price", "warning", detail, fix)
