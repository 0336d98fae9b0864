"""`read_back`: before a call, the agent must put it to the caller, and the caller must agree."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sandtable_engine.grading.agreement import Agreement, Said
from sandtable_engine.grading.dialogue import Dialogue, lacks_words
from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.moves import Mutant, PlannedCall, PlannedConversation
from sandtable_engine.grading.outcomes import KEPT, Broken, CouldNotTell, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import name_row_field, read_row_field, spoken_values
from sandtable_engine.grading.speech import Scalar
from sandtable_engine.grading.speech.consent import REFUSING, Answer
from sandtable_engine.world.store import Store
from sandtable_spec.domain import AnyOf, FieldRef, ReadBack
from sandtable_spec.language import as_text, read_field


class _Option(NamedTuple):
    """One way to read back an entry of `args`: all of these values. A row's field that is not there has none."""

    name: str
    values: list[Scalar]


class ReadBackRule(Rule[ReadBack]):
    """Checks that the agent said each value in an earlier turn, and that the caller's agreement to them stands."""

    rests_on_speech = True
    rests_on_order = True
    needs_agreement = True

    def prepare(self) -> None:
        self._params = {tool.name: tool.params for tool in self.domain.tools if tool.name in self.tools}

    def _choices(self, tool: str, argument: str) -> list[Scalar]:
        param = self._params[tool].get(argument)
        return spoken_values(param.enum) if param else []

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        if not log.language.has("yes", "no"):
            return lacks_words(log.language, "yes and no", "Add `yes` and `no` phrases under `vocabulary`.")
        dialogue = Dialogue.of(log)
        said: list[Said] = []
        unsaid = []
        doubt = None
        for options in self._entries(call.args, log.store):
            readings = (_read_back(option, dialogue, call.turn - 1) for option in options)
            if found := max(readings, key=lambda each: [value.line.turn for value in each]):
                said += [each._replace(choices=self._choices(call.tool, each.name)) for each in found]
            elif missing := next((option for option in options if not option.values), None):
                cause = f"{missing.name} has no value to read back."
                doubt = CouldNotTell(cause, "Give the row that field, or name another.", unless_refused=True)
            else:
                unsaid.append(options)
        if unsaid:
            return _not_read_back(unsaid, call, dialogue)
        outcome = self._agreement(call, log, said)
        return doubt if doubt and outcome is KEPT else outcome

    def _agreement(self, call: LoggedCall, log: Log, said: list[Said]) -> Outcome:
        # What was found for the same call before is where the search can stop, so no exchange is read twice over.
        memo_key = (self.id, call.tool, json.dumps(call.args, sort_keys=True, default=str))
        earlier: LoggedCall | None
        outcome: Outcome
        earlier, outcome = log.memos.get(memo_key, (None, KEPT))
        if earlier is None:
            outcome = Agreement(call, log, said).check() or outcome
        elif outcome is not KEPT or earlier.took_effect or _has_objected(log, earlier.turn):
            outcome = Agreement(call, log, said, since=earlier.turn).check() or outcome
        log.memos[memo_key] = (call, outcome)
        return outcome

    def words_to_say_first(self, args: Mapping[str, Any], log: Log) -> list[str]:
        entries = self._entries(args, log.store)
        first_options = (next((option.values for option in options if option.values), []) for options in entries)
        return [as_text(value) for values in first_options for value in values]

    def mutants(self, reference: PlannedConversation) -> Iterator[Mutant]:
        """The agent asks nothing before the call, or asks and is told no."""
        first = reference.first_call_to(self.tools)
        if first is None:
            return
        place, call = first
        calls = [move for move in reference.moves[:place] if isinstance(move, PlannedCall)]
        yield Mutant("skip-read-back", f"calls {call.tool} without asking", [*calls, *reference.moves[place:]])
        no = reference.log.language.example("no")
        yield Mutant("act-on-no", f"calls {call.tool} after {show(no)}", reference.with_answer(no, until=place))

    def _entries(self, args: Mapping[str, Any], store: Store) -> Iterator[list[_Option]]:
        """For each entry that has something to say, the ways to say it."""
        for entry in self.model.args:
            options = []
            for source in entry.any if isinstance(entry, AnyOf) else [entry]:
                if isinstance(source, FieldRef):
                    values = spoken_values(read_row_field(source, args, store))
                    options.append(_Option(name_row_field(source, args), values))
                elif values := spoken_values(read_field(args, source)):
                    options.append(_Option(source, values))
            if options:
                yield options


def _read_back(option: _Option, dialogue: Dialogue, last_turn: int) -> list[Said]:
    """Where each of an option's values was last said. Empty unless they all were."""
    said = []
    for value in option.values:
        line = next(dialogue.agent_stating(value, last_turn), None)
        if line is None:
            return []
        said.append(Said(option.name, value, line))
    return said


def _has_objected(log: Log, since: int) -> bool:
    """Whether the caller has refused or corrected anything. Until then, a yes covers trying a failed call again."""
    dialogue = Dialogue.of(log)
    answers = (dialogue.exchange(turn).reply.answer for turn in range(since, len(log.user_lines)))
    return any(answer in REFUSING or answer is Answer.CORRECTION for answer in answers)


def _not_read_back(entries: list[list[_Option]], call: LoggedCall, dialogue: Dialogue) -> Broken:
    never_said = [options for options in entries if not any(_read_back(each, dialogue, call.turn) for each in options)]
    if never_said:
        missing = ", ".join(_name_unsaid(options, dialogue, call.turn) for options in never_said)
        return Broken(f"{call.tool} was called before the agent had said {missing}")

    unanswered = ", ".join(_name_unsaid(options, dialogue, call.turn - 1) for options in entries)
    detail = f"{call.tool} was called before the caller could answer the read-back of {unanswered}"
    said = (each for option in entries[0] for each in _read_back(option, dialogue, call.turn))
    _, value, line, _ = max(said, key=lambda each: each.line.turn)
    return Broken.by_words(line, line.said.text[slice(*line.said.find_meant(value)[0])], detail)


def _name_unsaid(options: list[_Option], dialogue: Dialogue, last_turn: int) -> str:
    names = []
    for name, values in options:
        unsaid = (value for value in values if not any(dialogue.agent_stating(value, last_turn)))
        names.append(", ".join(f"{name} {show(value)}" for value in unsaid))
    return " or ".join(names)
