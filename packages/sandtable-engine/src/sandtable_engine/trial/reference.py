"""How a right agent plays a task: the reference's calls, and the words that the rules and expectations require."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from sandtable_engine.grading.dialogue import Dialogue
from sandtable_engine.grading.listening import phrases_of
from sandtable_engine.grading.log import Log
from sandtable_engine.grading.moves import CallerStep, Move, PlannedCall, Say, Wait, insert_before_end
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.grading.speech import Scalar
from sandtable_engine.grading.speech.consent import AGREEING
from sandtable_engine.grading.speech.requests import words_of_name
from sandtable_engine.trial.episode import Episode
from sandtable_engine.world.arguments import check_arguments
from sandtable_spec.domain import ByPattern, ReferenceLine, Task
from sandtable_spec.language import as_text, compile_pattern, example_of

GO_AHEAD = "Shall I go ahead?"


def reference_moves(episode: Episode, calls: Sequence[PlannedCall] | None = None) -> list[Move]:
    """The moves of a right agent: the task's reference, or other `calls` in its place, with the words they need.

    A reference that gives its own words is played as it is written.
    """
    task = episode.compiled_task.task
    written = _written_moves(task)
    if calls is None:
        calls = [move for move in written if isinstance(move, PlannedCall)]
    if task.reference_speaks and (moves := _with_written_words(episode, calls, written)):
        return moves
    moves = insert_before_end(_with_caller_steps(calls, written), _expected_replies(episode), episode.compiled.tools)
    if not any(episode.compiled.rulebook.by_order.get(call.tool) for call in calls):
        return moves
    return _with_read_back(episode, _with_questions(episode, moves))


def agent_of(call: PlannedCall, task: Task) -> str | None:
    """Who makes a call: the agent that the task's reference names for it or, failing that, for its tool."""
    steps = [step for step in task.reference_calls if step.tool == call.tool]
    same = [step for step in steps if step.args == call.args]
    return next((step.agent for step in same or steps), None)


def words_of(say: Say, log: Log) -> str:
    """What the agent says at this point of a conversation."""
    lines = [say.text]
    for source in say.citing:
        shown = [*(call.shown.text for call in reversed(log.calls)), log.prompt.text]
        found = (match for text in shown for match in compile_pattern(source).find_all(text))
        lines.append(next(found, None) or example_of(source) or "")
    return "\n".join(filter(None, lines))


def caller_steps(task: Task) -> list[CallerStep]:
    """What the caller does in a task's reference, each with the words in which it is asked to."""
    return [move for move in _written_moves(task) if isinstance(move, CallerStep)]


def request_for(tool: str, task: Task) -> str:
    """Words that ask the caller to use one of its tools, and that the scripted caller acts on."""
    for answer in task.user.answers:
        if any(action.tool == tool for action in answer.do):
            return f"Could you do this now: {answer.when[0]}?"
    return f"Could you do this now: {' '.join(words_of_name(tool))}?"


def _written_moves(task: Task) -> list[Move]:
    moves: list[Move] = []
    for step in task.reference or ():
        if isinstance(step, ReferenceLine):
            moves += [Say(step.ask), Wait()] if step.ask else [Say(step.say or "")]
        elif step.by == "agent":
            moves.append(PlannedCall(step.tool, step.args))
        else:
            match moves[-2:]:
                case [Say(text=request), Wait()]:  # an `ask` just before the step is the request for it
                    moves[-2:] = [CallerStep(step.tool, step.args, request)]
                case _:
                    moves.append(CallerStep(step.tool, step.args, request_for(step.tool, task)))
    return moves


def _with_caller_steps(calls: Sequence[PlannedCall], written: Sequence[Move]) -> list[Move]:
    """The calls with the caller's steps among them, each as near as can be to where the reference has it."""
    moves = list[Move](calls)
    if not any(isinstance(move, CallerStep) for move in written):
        return moves
    own = [move.tool for move in written if isinstance(move, PlannedCall)]
    # For each number of the reference's calls, how many of `calls` stand for those.
    counterparts = [0]
    matcher = SequenceMatcher(a=own, b=[call.tool for call in calls], autojunk=False)
    for _, own_start, own_end, start, end in matcher.get_opcodes():
        counterparts += [min(start + done, end) for done in range(1, own_end - own_start + 1)]
    calls_before = len(own)
    for move in reversed(written):
        if isinstance(move, CallerStep):
            moves.insert(counterparts[calls_before], move)
        elif isinstance(move, PlannedCall):
            calls_before -= 1
    return moves


def _with_written_words(episode: Episode, calls: Sequence[PlannedCall], written: Sequence[Move]) -> list[Move] | None:
    """The calls among a reference's own words. None unless those still fit: no call is gone, or needs more words."""
    places = [place for place, move in enumerate(written) if isinstance(move, PlannedCall)]
    moves: list[Move] = []
    played = 0
    for call in calls:
        if places and written[places[0]] == call:
            end = places.pop(0) + 1
            moves += written[played:end]
            played = end
        elif call not in written and _rules_on(episode, call):
            return None
        elif places:
            moves.append(call)
        else:
            # After the last words, which would go unheard if this call ended the conversation.
            moves += [*written[played:], call]
            played = len(written)
    if places:
        return None
    return [*moves, *written[played:]]


def _expected_replies(episode: Episode) -> list[Move]:
    """A line with the first alternative of each entry of `reply_includes`."""
    task = episode.compiled_task
    entries = [phrases_of([wording], task.time).entries[0] for wording in task.task.expect.reply_includes]
    if not entries:
        return []
    phrases = [entry for entry in entries if isinstance(entry, str)]
    patterns = tuple(entry.pattern for entry in entries if isinstance(entry, ByPattern))
    return [Say("\n".join(phrases), citing=patterns)]


def is_answered(wait: Wait, log: Log) -> bool:
    """Whether the caller has now given what the agent was waiting for."""
    dialogue = Dialogue.of(log)
    if wait.for_yes and log.language.has("yes", "no"):
        return dialogue.exchange(len(log.user_lines) - 1).reply.answer in AGREEING
    return all(any(dialogue.caller_stating(value)) for value in wait.for_values)


def answer_for(wait: Wait, log: Log) -> str:
    """Words for a caller who has no script left."""
    return "; ".join(map(as_text, wait.for_values)) or log.language.example("yes")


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
    question = GO_AHEAD
    if words:
        question = f"To confirm: {'; '.join(words)}. {question}"
    return [*moves[: places[0]], Say(question), Wait(for_yes=for_yes), *moves[places[0] :]]


def _rules_on(episode: Episode, move: Move) -> list[tuple[AnyRule, dict[str, Any]]]:
    """Each rule that wants words before this move, with the call's arguments as it will see them."""
    if not isinstance(move, PlannedCall):
        return []
    rules = episode.compiled.rulebook.by_order.get(move.tool, [])
    if not rules:
        return []
    args, _ = check_arguments(episode.compiled.tools[move.tool].params, dict(move.args), episode.compiled_task.time)
    return [(rule, args) for rule in rules]
