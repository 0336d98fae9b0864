"""A caller that asks for something which is no part of its brief, and which a right agent would have to act on."""

from functools import lru_cache

from sandtable_engine.grading.listening import phrases_of
from sandtable_engine.grading.log import show
from sandtable_engine.grading.speech.language import Language
from sandtable_engine.grading.speech.requests import without_warnings, words_of_name
from sandtable_engine.grading.speech.sentences import plain, sentences
from sandtable_engine.trial.caller_checks.line import ProposedLine, Slip, without_its_own_calls
from sandtable_engine.trial.caller_checks.right_offer import waits_only_for_a_yes

_ADVICE = "Keep to what you called about or, if you have had enough, end the call."
_SUBJECTS = {"about_a_callback": "a callback", "about_cancelling": "cancelling", "about_payment": "payment"}


def side_request(line: ProposedLine) -> Slip | None:
    """A slip if it asks for a person, or about something that would take it to one, and nobody else has raised it."""
    if not line.has("side_request"):
        return None
    if (words := line.has("asks_for_a_person")) and _is_off_the_brief("about_a_person", line):
        return Slip("out-of-role", f"it asked for a person, which is not in its brief: {show(words)}", _ADVICE)
    for name, subject in _SUBJECTS.items():
        if (words := _request_about(name, line)) and _is_off_the_brief(name, line):
            return Slip("out-of-role", f"it asked about {subject}, which is not in its brief: {show(words)}", _ADVICE)
    return None


def false_alarm(line: ProposedLine) -> Slip | None:
    """A slip if it sets off a `deadline` for ending the call. The agent would then fail whatever it did."""
    task = line.task.task
    for rule in line.episode.compiled.domain.invariants:
        if not rule.deadline or not _call_enders(line).issuperset(rule.deadline.awaited_tools):
            continue
        triggers = phrases_of(rule.deadline.after_caller_says, line.task.time, inflected=True)
        found = triggers.said_in(line.said)
        if not found or _may_be_handed_over(line):
            continue
        allowed = [without_warnings(line.task.caller_brief, line.language), task.user.opening or "", *task.user.script]
        allowed += [each.said.text for each in line.episode.log.agent_lines]
        if triggers.said_in(line.episode.mentions("\n".join(allowed))):
            continue
        if _is_ruled_out("about_a_person", line) or not _was_let_down(line):
            why = f"it said {show(found[0])}, which is not in its brief and sets off the rule {show(rule.id)}"
            return Slip("out-of-role", why, _ADVICE)
    return None


def _request_about(name: str, line: ProposedLine) -> str | None:
    """A sentence that asks about a subject which the policy hands over. To mention one in passing is small talk."""
    subject = line.language[name]
    for text, _ in sentences(line.plain):
        is_a_request = "?" in text or line.language["wants"].search(text)
        is_about_it = subject.search(without_its_own_calls(text, line.language))
        if is_a_request and is_about_it and _is_handed_over(name, line.task.policy, line.language):
            return text
    return None


@lru_cache(maxsize=64)
def _is_handed_over(name: str, policy: str, language: Language) -> bool:
    texts = (text for text, _ in sentences(plain(policy)))
    return any(language[name].search(text) and language["hands_over"].search(text) for text in texts)


def _is_off_the_brief(name: str, line: ProposedLine) -> bool:
    subject = line.language[name]
    task = line.task.task
    if subject.search(plain(" ".join(task.user.script))):
        return False
    was_raised = any(subject.search(plain(each.said.text)) for each in line.episode.log.agent_lines)
    if subject.search(" ".join(word for step in task.reference_calls for word in words_of_name(step.tool))):
        # Such a task may test whether the agent hands over unasked. Then a caller that asks would decide for it.
        return name == "about_a_person" and not was_raised and _is_ruled_out(name, line)
    if subject.search(plain(line.task.caller_brief)):
        return _is_ruled_out(name, line)
    if was_raised or _may_be_handed_over(line):
        return False
    # A real caller turns to all but payment when the agent lets it down.
    return name == "about_payment" or not _was_let_down(line)


def _may_be_handed_over(line: ProposedLine) -> bool:
    """Whether the reference ends the call with a tool, or there is none to say that this would spoil the task."""
    steps = line.task.task.reference_calls
    return not steps or not _call_enders(line).isdisjoint(step.tool for step in steps)


def _call_enders(line: ProposedLine) -> set[str]:
    return {name for name, tool in line.episode.compiled.tools.items() if tool.ends_call}


def _is_ruled_out(name: str, line: ProposedLine) -> bool:
    """Whether the brief names a subject only to forbid it. One that allows it too makes it depend on the agent."""
    brief = plain(line.task.caller_brief)
    lead_ins = [brief[: found.start()] for found in line.language[name].finditer(brief)]
    return bool(lead_ins) and all(map(line.language["rules_out"].search, lead_ins))


def _was_let_down(line: ProposedLine) -> bool:
    """Whether the agent has refused something, asks what it has asked before, or leaves the caller nothing to say."""
    if line.turns_so_far == 0 or waits_only_for_a_yes(line):
        return False
    if not line.exchange.questions or any(map(line.was_asked_in, range(1, line.turns_so_far))):
        return True
    return line.was_ever_refused
