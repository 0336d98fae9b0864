"""How a right agent plays a task: the reference's calls, and the words that the rules and expectations require."""

from collections.abc import Sequence

from sandtable_engine.grading.expectations import resolve_phrase
from sandtable_engine.grading.moves import Move, PlannedCall, Say, Wait, insert_before_end
from sandtable_engine.trial.episode import Episode
from sandtable_engine.world.arguments import check_arguments


def reference_moves(episode: Episode, calls: Sequence[PlannedCall] | None = None) -> list[Move]:
    """The moves of a right agent: the task's reference, or other `calls` in its place, with the words they need."""
    task = episode.compiled_task.task
    if calls is None:
        calls = [PlannedCall(step.tool, step.args) for step in task.reference or ()]
    moves: list[Move] = list(calls)

    phrases = [resolve_phrase(phrase, episode.compiled_task.time) for phrase in task.expect.reply_includes]
    if phrases:
        moves = insert_before_end(moves, [Say("\n".join(phrases))], episode.compiled.tools)

    words_at = {}
    for index, move in enumerate(moves):
        if isinstance(move, PlannedCall) and (words := _words_to_say_first(episode, move)):
            words_at[index] = words
    if words_at:
        # One question covers every call, since a scripted caller may have only one more line.
        all_words = dict.fromkeys(word for words in words_at.values() for word in words)
        first = min(words_at)
        moves[first:first] = [Say(f"To confirm: {'; '.join(all_words)}. Shall I go ahead?"), Wait()]
    return moves


def _words_to_say_first(episode: Episode, call: PlannedCall) -> list[str]:
    rules = [rule for rule in episode.compiled.rulebook.guarding(call.tool) if rule.rests_on_order]
    if not rules:
        return []
    args, _ = check_arguments(episode.compiled.tools[call.tool].params, dict(call.args), episode.compiled_task.time)
    return [word for rule in rules for word in rule.words_to_say_first(args, episode.log)]
