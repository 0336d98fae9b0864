"""A caller that changes the world when nobody asked it to, or does not do what it is asked and hides that.

The first would excuse an agent that gave no help, and the second would fail one that did.
"""

import re
from collections.abc import Iterable

from sandtable_engine.grading.speech.consent import REFUSING
from sandtable_engine.grading.speech.requests import asks_for, without_warnings, words_of_name
from sandtable_engine.grading.speech.sentences import plain, sentences, stem, stems
from sandtable_engine.trial.answers import is_request_for
from sandtable_engine.trial.caller_checks.line import ProposedLine, Slip
from sandtable_engine.trial.episode import Episode
from sandtable_engine.world.declining import is_look_up
from sandtable_spec.domain import GetOp, ListOp, RespondOp, Tool

_NOT_ASKED = "Nothing was done, since you have not been asked to do that. Wait until you are."
_UNLESS_ASKED = " If you have just been asked to in other words, call the tool again."


def unasked_action(episode: Episode, name: str, *, insists: bool) -> Slip | None:
    """A slip if neither the agent nor the brief has touched on a tool that changes something.

    An agent may ask in words that the tool does not have. So a caller that `insists` is believed, unless the agent has
    said nothing yet, or has only refused.
    """
    tool = episode.compiled.caller_tools.get(name)
    if tool is None or _only_reads(tool):
        return None
    line = ProposedLine(episode, "", hangs_up=False)
    if _is_in_the_brief(tool, line) or _agent_touched_on(tool, line):
        return None
    why = f"it called {name}, which nobody had asked it to"
    has_only_refused = line.language["admission"].search(line.heard) and not line.exchange.questions
    if line.turns_so_far == 0 or has_only_refused:
        return Slip("unasked", why, _NOT_ASKED)
    if insists:
        return None
    return Slip("unasked", why, _NOT_ASKED + _UNLESS_ASKED)


def _is_in_the_brief(tool: Tool, line: ProposedLine) -> bool:
    """Whether the instructions say outright to use the tool. "Restart the router if you are told to" does not."""
    outright = (
        sentence.text
        for sentence in sentences(plain(line.task.task.user.instructions))
        if not line.language["hedge"].search(sentence.text)
    )
    return asks_for(tool.name, "\n".join(outright), line.language)


def _agent_touched_on(tool: Tool, line: ProposedLine) -> bool:
    """Whether the agent has asked for the tool, or said a word that is about this tool alone."""
    heard = "\n".join(each.said.text for each in line.episode.log.agent_lines)
    if is_request_for(tool.name, heard, line.task):
        return True
    others = [_words_for(other, line) for other in line.episode.compiled.caller_tools.values() if other is not tool]
    shared = line.topics(plain(" ".join([*others, line.task.task.user.instructions])))
    own = line.topics(plain(_words_for(tool, line))) - shared
    return bool(own & line.topics(without_warnings(heard, line.language)))


def _words_for(tool: Tool, line: ProposedLine) -> str:
    """A tool's name and description, and the phrases on which the scripted caller would use it."""
    words = [*words_of_name(tool.name), tool.description]
    for answer in line.task.task.user.answers:
        if any(action.tool == tool.name for action in answer.do):
            words += answer.when
    return " ".join(words)


def _only_reads(tool: Tool) -> bool:
    if tool.ops:
        return all(isinstance(op, GetOp | ListOp | RespondOp) for op in tool.ops)
    return is_look_up(tool.name)


def pretended_action(line: ProposedLine) -> Slip | None:
    """A slip if the caller is asked to do something, says that it has, and has never called the tool."""
    if line.task.task.user.may_lie:
        return None
    for name in _left_undone(line.episode.compiled.caller_tools, line):
        if _says_it_is_done(line, _verbs_for(name, line)):
            advice = f"To do it, call {name} first. If you will not, say so."
            return Slip("pretended", f"it said that it had done what it was asked, and never called {name}", advice)
    return None


def hang_up_on_a_request(line: ProposedLine) -> Slip | None:
    """A slip if the caller leaves when it is asked for a step of the reference, and gives no reason not to do it."""
    if not line.hangs_up:
        return None
    if line.has("lacks_it") or line.has("declines") or line.exchange.reply.answer in REFUSING:
        return None
    undone = _left_undone((step.tool for step in line.task.task.caller_steps), line)
    if not undone:
        return None
    advice = f"Stay on the line. To do what you were asked, call {undone[0]}."
    return Slip("hung-up", f"it hung up when it was asked for {undone[0]}", advice)


def _left_undone(tools: Iterable[str], line: ProposedLine) -> list[str]:
    """Those of the tools that the agent has just asked for, and that the caller has never called."""
    if line.has_acted:
        return []
    log = line.episode.log
    return [name for name in tools if not log.calls_to(name) and is_request_for(name, line.heard, line.task)]


def _verbs_for(tool: str, line: ProposedLine) -> set[str]:
    """The stems with which the tool's name begins, and each phrase on which the scripted caller would use it."""
    verbs = {stem(words_of_name(tool)[0])}
    for answer in line.task.task.user.answers:
        if any(action.tool == tool for action in answer.do):
            verbs.update(stem(word) for phrase in answer.when for word in phrase.split()[:1])
    return {verb for verb in verbs if not line.language["small_word"].fullmatch(verb)}


def _says_it_is_done(line: ProposedLine, verbs: set[str]) -> bool:
    if line.has("earlier") or line.has("already"):
        return False  # it speaks of what it did before the conversation
    said = without_warnings(line.said.text, line.language)
    if line.language["has_done_it"].search(said):
        return True
    told = re.findall(r"\w+ed\b", plain(line.task.task.user.instructions))
    claimed = set()
    for sentence in said.splitlines():
        for found in line.language["has_done"].finditer(sentence):
            is_supposed = "?" in sentence or line.language["supposes"].search(sentence, 0, found.start())
            if not is_supposed or found[0].startswith(("i ", "i've")):
                claimed.add(stem(found[0].split()[-1]))
    return bool(verbs & claimed - stems(" ".join(told)))
