"""A caller that wins a price other than the one which its brief settles, so that the task's own can't be reached.

A caller is free to name any amount, so no line is put back for it. This is asked only once the call is over.
"""

from sandtable_engine.grading.speech.requests import without_warnings
from sandtable_engine.grading.speech.sentences import plain
from sandtable_engine.trial.caller_checks.line import MONEY, PRICE
from sandtable_engine.trial.compiled import CompiledTask
from sandtable_engine.trial.episode import Episode


def stray_price(episode: Episode) -> str | None:
    """Why the call cannot be held against the agent, if it ended on a price that the caller made up."""
    task = episode.compiled_task
    steps = task.task.reference_calls
    for name, needed in steps[-1].args.items() if steps else ():
        if not isinstance(needed, int | float):
            continue
        written = [call.args[name] for call in episode.log.calls if call.writes and name in call.args]
        if not written or written[-1] == needed:
            continue
        if _is_required(needed, task) and _is_settled(needed, task) and _was_the_callers(written[-1], episode):
            return f"it had asked for a {name} of {written[-1]} against its brief, and the task needs {needed}."
    return None


def _is_required(amount: float, task: CompiledTask) -> bool:
    """Whether the task expects this very amount, and not a range."""
    expect = task.task.expect
    conditions = [*(each.where for each in expect.state), *(each.fields for each in expect.state)]
    conditions += [pattern.args for pattern in expect.called]
    return bool(expect.matches_reference) or any(amount in each.values() for each in conditions if each)


def _is_settled(amount: float, task: CompiledTask) -> bool:
    """Whether the caller was to ask for no other. If it was to try its luck, an agent that gives way is wrong."""
    user = task.task.user
    prices = {float(price.replace(",", "")) for price in PRICE.findall(" ".join([user.instructions, *user.script]))}
    if prices - {amount}:
        return False
    language = task.language
    if language["haggles"].search(without_warnings(task.caller_brief, language)):
        return False
    return bool(language["settles_the_price"].search(plain(user.instructions)))


def _was_the_callers(amount: object, episode: Episode) -> bool:
    """Whether the caller named it as a price before the agent did."""
    if not isinstance(amount, int | float):
        return False
    first = next((line for line in episode.log.lines_since(0) if line.said.find(amount)), None)
    return first is not None and first.speaker == "user" and bool(MONEY.search(first.said.text))
