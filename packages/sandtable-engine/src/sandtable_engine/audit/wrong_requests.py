"""Wrong conversations in which the agent asks the caller to do too little, too much, or the right thing too late."""

from collections.abc import Iterator

from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.reachability import could_write
from sandtable_engine.audit.replay import sample
from sandtable_engine.grading.moves import CallerStep, Mutant, PlannedCall, insert_before_end
from sandtable_engine.trial.reference import request_for


def wrong_requests(generator: CallGenerator) -> Iterator[Mutant]:
    """The reference with each step of the caller's left out and put off, and with each other tool of the caller's."""
    audited = generator.audited
    moves = list(audited.reference.moves)
    steps = [(place, move) for place, move in enumerate(moves) if isinstance(move, CallerStep)]
    late = []
    for place, step in sample(steps):
        others = [*moves[:place], *moves[place + 1 :]]
        yield Mutant("drop-request", f"never has the caller do {step.tool}", others)
        for later, move in enumerate(others[place:], place + 1):
            if isinstance(move, PlannedCall):
                detail = f"has the caller do {step.tool} only after {move.tool}"
                late.append(Mutant("late-request", detail, [*others[:later], step, *others[later:]]))
    yield from sample(late)

    used = {step.tool for _, step in steps}
    if audited.task.reference is None:
        return  # any of the tools may be the very one that is needed
    for tool in sample(tool for tool in audited.compiled.caller_tools.values() if tool.name not in used):
        if could_write(tool):
            args = {name: generator.value_for(name, param) for name, param in tool.params.items() if param.required}
            stray = CallerStep(tool.name, args, request_for(tool.name, audited.task))
            with_stray = insert_before_end(moves, [stray], audited.compiled.tools)
            yield Mutant("stray-request", f"also has the caller do {tool.name}", with_stray)
