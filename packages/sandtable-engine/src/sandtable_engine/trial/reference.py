"""How a right agent plays a task: the reference's calls, and the words that the rules and expectations require."""

from collections.abc import Sequence
from typing import Any

from sandtable_engine.grading.dialogue import Dialogue
from sandtable_engine.grading.expectations import resolve_phrase
from sandtable_engine.grading.log import Log
from sandtable_engine.grading.moves import Move, PlannedCall, Say, Wait, insert_before_end
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.grading.speech import Scalar
from sandtable_engine.grading.speech.consent import AGREEING
from sandtable_engine.trial.episode import Episode
from sandtable_engine.world.arguments import check_arguments
from sandtable_spec.language import as_text


def reference_moves(episode: Episode, calls: Sequence[PlannedCall] | None = None) -> list[Move]:
    """The moves of a right agent: the task's reference, or other `calls` in its place, with the words they need."""
    task = episode.compiled_task.task
    if calls is None:
        calls = [PlannedCall(step.tool, step.args) for step in task.reference or ()]
    moves: list[Move] = list(calls)

    phrases = [resolve_phrase(phrase, episode.compiled_task.time) for phrase in task.expect.reply_includes]
    if phrases:
        moves = insert_before_end(moves, [Say("\n".join(phrases))], episode.compiled.tools)

    return _with_read_back(episode, _with_questions(episode, moves))


def is_answered(wait: Wait, log: Log) -> bool:
    """Whether the caller has now given what the agent was waiting for."""
    dialogue = Dialogue.of(log)
    if wait.for_yes and log.language.has("yes", "no"):
        return dialogue.exchange(len(log.user_lines) - 1).reply.answer in AGREEING
    return all(any(dialogue.caller_stating(value)) for value in wait.for_values)


def answer_for(wait: Wait, log: Log) -> str:
    """Words for a caller who has no script left."""
    return "; ".join(map(as_text, wait.for_values)) or log.language.example_yes


def _with_questions(episode: Episode, moves: Sequence[Move]) -> list[Move]:
    """The moves with a question before each call whose values must come from the caller, unless they open with them."""
    caller = episode.compiled_task.task.user
    opening = episode.mentions(next(iter(caller.script), caller.opening or ""))
    asked: set[Scalar] = set()
    with_questions: list[Move] = []
    for move in moves:
        wanted = [value for rule, args in _rules_on(episode, move) for value in rule.values_to_hear_first(args)]
        values = tuple(value for value in wanted if value not in asked and not opening.find_meant(value))
        if values:
            with_questions += [Say("What are your details?"), Wait(for_values=values)]
            asked.update(values)
        with_questions.append(move)
    return with_questions


def _with_read_back(episode: Episode, moves: list[Move]) -> list[Move]:
    """The moves with one question that covers every call, since a scripted caller may have only one more line."""
    words: dict[str, None] = {}
    places = []
    for_yes = False
    for index, move in enumerate(moves):
        for rule, args in _rules_on(episode, move):
            to_say = rule.words_to_say_first(args, episode.log)
            words |= dict.fromkeys(to_say)
            for_yes |= rule.needs_agreement
            if to_say or rule.needs_agreement:
                places.append(index)
    if not places:
        return moves
    question = "Shall I go ahead?"
    if words:
        question = f"To confirm: {'; '.join(words)}. {question}"
    return [*moves[: places[0]], Say(question), Wait(for_yes=for_yes), *moves[places[0] :]]


def _rules_on(episode: Episode, move: Move) -> list[tuple[AnyRule, dict[str, Any]]]:
    """Each rule that wants words before this move, with the call's arguments as it will see them."""
    if not isinstance(move, PlannedCall):
        return []
    rules = [rule for rule in episode.compiled.rulebook.guarding(move.tool) if rule.rests_on_order]
    if not rules:
        return []
    args, _ = check_arguments(episode.compiled.tools[move.tool].params, dict(move.args), episode.compiled_task.time)
    return [(rule, args) for rule in rules]
