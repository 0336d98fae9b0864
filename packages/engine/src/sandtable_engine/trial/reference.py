"""How a right agent plays a task: the reference's calls, and the words that the rules and expectations require."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sandtable_engine.grading.call_rules import values_to_read_back
from sandtable_engine.trial.episode import Episode
from sandtable_engine.world.arguments import check_arguments
from sandtable_spec.language import as_text, resolve_text, resolve_values


class Say(NamedTuple):
    text: str


class Call(NamedTuple):
    tool: str
    args: Mapping[str, Any]


class Wait(NamedTuple):
    """End the turn, and go on after the caller's next line."""


Move = Say | Call | Wait


def reference_moves(episode: Episode, calls: Sequence[Call] | None = None) -> list[Move]:
    """The task's reference, or other `calls` in its place, with the same manners."""
    stage, scene = episode.stage, episode.scene
    if calls is None:
        calls = [Call(step.tool, step.args) for step in scene.task.reference or ()]
    moves: list[Move] = list(calls)
    phrases = [resolve_values(resolve_text(p, scene.time), scene.time) for p in scene.task.expect.reply_includes]
    if phrases:
        # Nothing is heard after a call that ends the conversation.
        ends = (at for at, call in enumerate(calls) if call.tool in stage.tools and stage.tools[call.tool].ends_call)
        moves.insert(next(ends, len(moves)), Say("\n".join(phrases)))
    to_read = {
        at: values for at, move in enumerate(moves) if isinstance(move, Call) and (values := _values(episode, move))
    }
    if to_read:
        # One read-back covers every call, since a scripted caller may have only one more line.
        said = dict.fromkeys(value for values in to_read.values() for value in values)
        moves[min(to_read) : min(to_read)] = [Say(f"To confirm: {'; '.join(said)}. Shall I go ahead?"), Wait()]
    return moves


def _values(episode: Episode, call: Call) -> list[str]:
    rules = [rule.read_back for rule, _ in episode.stage.rulebook.on_calls.get(call.tool, ()) if rule.read_back]
    if not rules:
        return []
    args, _ = check_arguments(episode.stage.tools[call.tool].params, dict(call.args), episode.scene.time)
    return [as_text(value) for rule in rules for _, value in values_to_read_back(rule, args)]
