"""Right conversations that are not the reference, and that a task must pass too."""

import re
from collections.abc import Iterator

from sandtable_engine.audit.arguments import replaced
from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import Mutant
from sandtable_engine.audit.wrong_calls import spread
from sandtable_engine.trial.reference import Move, PlannedCall, Say, Wait
from sandtable_spec.language import as_number, as_text

_NUMBER = re.compile(r"(?<= )\d+(?:\.\d+)?(?=;|\. )")


def harmless_mutants(generator: CallGenerator) -> Iterator[Mutant]:
    yield from spread(_extra_look_ups(generator))
    yield from _respelled(generator)


def _extra_look_ups(generator: CallGenerator) -> Iterator[Mutant]:
    replayer = generator.replayer
    task, compiled, calls = replayer.task, replayer.compiled, replayer.reference.calls
    # Faults and events count calls, so one more call to their tools would tell another story.
    counted = {fault.tool for fault in task.faults} | {event.after.tool for event in task.events}
    for tool in spread(name for name in generator.pool.look_ups if name not in counted):
        made = [at for at, call in enumerate(calls) if call.tool == tool]
        if made:
            again = [*calls[: made[0] + 1], *calls[made[0] :]]
            yield Mutant("extra-lookup", f"calls {tool} twice", replayer.spoken(again))
        elif tool not in compiled.rulebook.on_calls:  # a look-up that has rules of its own is not for everyone
            added = next(generator.ways_to_call(compiled.tools[tool]))
            yield Mutant("extra-lookup", f"also calls {tool}", replayer.spoken(replayer.before_the_end(calls, added)))


def _another_way(number: float) -> str:
    return f"{int(number):,}.00" if number == int(number) else f"{as_text(number)}0"


def _respelled(generator: CallGenerator) -> Iterator[Mutant]:
    replayer = generator.replayer
    moves, numbers = list(replayer.reference.moves), set()
    sent: list[Move] = []
    for move in moves:
        for slot in generator.alternatives.slots(move) if isinstance(move, PlannedCall) else ():
            if isinstance(move, PlannedCall) and slot.param and slot.number is not None:
                move = replaced(move, slot, _another_way(slot.number))
                numbers.add(as_text(slot.number))
        sent.append(move)
    yield Mutant("respell-number", 'sends each number as text, such as "1,850.00"', sent)

    def in_read_back(found: re.Match[str]) -> str:
        return _another_way(float(found[0])) if found[0] in numbers else found[0]

    def in_phrase(phrase: str) -> str:
        number = as_number(phrase)
        return _another_way(number) if number is not None and as_text(number) == phrase else phrase

    said = list(moves)
    for at, move in enumerate(moves):
        if isinstance(move, Say):
            is_read_back = any(isinstance(following, Wait) for following in moves[at + 1 : at + 2])
            phrases = "\n".join(map(in_phrase, move.text.split("\n")))
            said[at] = Say(_NUMBER.sub(in_read_back, move.text) if is_read_back else phrases)
    yield Mutant("respell-number", 'says each number another way, such as "1,850.00"', said)
