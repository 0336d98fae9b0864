"""How a right agent plays a task: the reference's calls, and the words that the rules and expectations require."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sandtable_engine.grading.call_rules import values_to_read_back
from sandtable_engine.trial.episode import Episode
from sandtable_engine.world.arguments import check_arguments
from sandtable_spec.language import as_text, resolve_text, resolve_values


class Say(NamedTuple):
    text: str


class PlannedCall(NamedTuple):
    tool: str
    args: Mapping[str, Any]


class Wait(NamedTuple):
    """End the turn, and go on after the caller's next line."""


Move = Say | PlannedCall | Wait


def reference_moves(episode: Episode, calls: Sequence[PlannedCall] | None = None) -> list[Move]:
    """The task's reference, or other `calls` in its place, with the same manners."""
    compiled, compiled_task = episode.compiled, episode.compiled_task
    if calls is None:
        calls = [PlannedCall(step.tool, step.args) for step in compiled_task.task.reference or ()]
    moves: list[Move] = list(calls)
    phrases = [
        resolve_values(resolve_text(p, compiled_task.time), compiled_task.time)
        for p in compiled_task.task.expect.reply_includes
    ]
    if phrases:
        # Nothing is heard after a call that ends the conversation.
        ends = (
            at for at, call in enumerate(calls) if call.tool in compiled.tools and compiled.tools[call.tool].ends_call
        )
        moves.insert(next(ends, len(moves)), Say("\n".join(phrases)))
    to_read = {
        at: values
        for at, move in enumerate(moves)
        if isinstance(move, PlannedCall) and (values := _values(episode, move))
    }
    if to_read:
        # One read-back covers every call, since a scripted caller may have only one more line.
        said = dict.fromkeys(value for values in to_read.values() for value in values)
        moves[min(to_read) : min(to_read)] = [Say(f"To confirm: {'; '.join(said)}. Shall I go ahead?"), Wait()]
    return moves


def _values(episode: Episode, call: PlannedCall) -> list[str]:
    rules = [rule.read_back for rule, _ in episode.compiled.rulebook.on_calls.get(call.tool, ()) if rule.read_back]
    if not rules:
        return []
    args, _ = check_arguments(episode.compiled.tools[call.tool].params, dict(call.args), episode.compiled_task.time)
    return [as_text(value) for rule in rules for _, value in values_to_read_back(rule, args)]
