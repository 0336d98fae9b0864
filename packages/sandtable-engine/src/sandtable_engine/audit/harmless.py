"""Right conversations that are not the reference, and that a task must pass too."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from sandtable_engine.audit.arguments import with_value
from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import sample
from sandtable_engine.grading.moves import Move, Mutant, PlannedCall, Say, Wait
from sandtable_spec.language import as_number, as_text

_NUMBER_IN_READ_BACK = re.compile(r"(?<= )\d+(?:\.\d+)?(?=;|\. )")


def harmless_mutants(generator: CallGenerator) -> Iterator[Mutant]:
    """The reference with one more look-up, and with its numbers written another way."""
    yield from sample(_extra_look_ups(generator))
    sent, numbers = _respell_arguments(generator)
    yield Mutant("respell-number", 'sends each number as text, such as "1,850.00"', sent)
    said = _respell_speech(generator.audited.reference.moves, numbers)
    yield Mutant("respell-number", 'says each number another way, such as "1,850.00"', said)


def _extra_look_ups(generator: CallGenerator) -> Iterator[Mutant]:
    audited = generator.audited
    calls = audited.reference.calls
    tools_called = [call.tool for call in calls]
    # Faults and events count calls, so one more call to their tools would change what happens.
    counted = {fault.tool for fault in audited.task.faults} | {event.after.tool for event in audited.task.events}
    for tool in sample(name for name in generator.pool.look_ups if name not in counted):
        if tool in tools_called:
            first = tools_called.index(tool)
            repeated = [*calls[:first], calls[first], *calls[first:]]
            yield Mutant("extra-lookup", f"calls {tool} twice", audited.with_speech(repeated))
        elif not audited.compiled.rulebook.guarding(tool):  # a look-up that has rules of its own is not for everyone
            added = next(generator.ways_to_call(audited.compiled.tools[tool]))
            yield Mutant("extra-lookup", f"also calls {tool}", audited.with_speech(audited.reference_calls_and(added)))


def _respell(number: float) -> str:
    if number == int(number):
        return f"{int(number):,}.00"
    return f"{as_text(number)}0"


def _respell_arguments(generator: CallGenerator) -> tuple[list[Move], set[str]]:
    """The reference with each number sent as text, and those numbers as they were written."""
    moves = list(generator.audited.reference.moves)
    numbers = set()
    for index, move in enumerate(moves):
        if not isinstance(move, PlannedCall):
            continue
        for argument in generator.alternatives.values_in(move):
            if argument.param and argument.number is not None:
                move = with_value(move, argument, _respell(argument.number))
                numbers.add(as_text(argument.number))
        moves[index] = move
    return moves, numbers


def _respell_speech(moves: Sequence[Move], numbers_sent: set[str]) -> list[Move]:
    def in_read_back(found: re.Match[str]) -> str:
        if found[0] in numbers_sent:
            return _respell(float(found[0]))
        return found[0]

    def in_phrase(phrase: str) -> str:
        number = as_number(phrase)
        if number is not None and as_text(number) == phrase:
            return _respell(number)
        return phrase

    respelled: list[Move] = []
    for move, following in zip_longest(moves, moves[1:]):
        if not isinstance(move, Say):
            respelled.append(move)
        elif isinstance(following, Wait):
            respelled.append(Say(_NUMBER_IN_READ_BACK.sub(in_read_back, move.text)))
        else:
            respelled.append(move._replace(text="\n".join(map(in_phrase, move.text.split("\n")))))
    return respelled
