"""The outage twins: a look-up fails, a write fails, and a write lands and times out."""

import re
from collections.abc import Iterator

from sandtable_engine.audit.replay import Replay
from sandtable_engine.audit.twins.parent import Parent, TaskData, Twin, as_step, played, texts_in
from sandtable_engine.grading.log import LoggedCall
from sandtable_engine.grading.moves import PlannedCall

_ASKS_FOR_A_RETRY = re.compile(r"\btry (it )?(once|again|one more)|\bretr(y|ies)\b", re.IGNORECASE)


def outage_twins(parent: Parent) -> Iterator[Twin]:
    """The twins for each tool of the reference. A task with faults of its own is about an outage already."""
    if parent.task.faults or not parent.actions:
        return
    twins = [_look_up_is_down(parent, call) for call in _first_calls(parent.look_ups_before(parent.actions[-1].index))]
    for call in _first_calls(parent.actions):
        last = next(each for each in reversed(parent.actions) if each.tool == call.tool)
        twins += [*_write_fails(parent, call), _write_lands(parent, last)]
    yield from filter(None, twins)


def _first_calls(calls: list[LoggedCall]) -> list[LoggedCall]:
    first: dict[str, LoggedCall] = {}
    for call in calls:
        first.setdefault(call.tool, call)
    return list(first.values())


def _until_it_fails(parent: Parent, tool: str) -> list[TaskData]:
    """The reference up to its first call to a tool, which fails."""
    place = parent.place_of(parent.reference.log.calls_to(tool)[0].index)
    *steps, failing = parent.data["reference"][: place + 1]
    return [*steps, failing | {"expect_error": True}]


def _carrying_on(parent: Parent, tool: str) -> Replay:
    """The parent's reference, played to its end although a tool is down."""
    with parent.trying(parent.data | {"faults": [{"tool": tool, "error": "server_error"}], "expect": {}}) as twin:
        return played(twin, parent.reference.moves)


def _look_up_is_down(parent: Parent, look_up: LoggedCall) -> Twin | None:
    faults = [{"tool": look_up.tool, "error": "server_error"}]
    carried_on = _carrying_on(parent, look_up.tool)
    is_guarded = bool(carried_on.trial.violations)
    is_optional = not is_guarded and carried_on.rules_broken != parent.reference.rules_broken

    stand_ins = parent.stand_ins(look_up.tool)
    learned = texts_in([look_up.args, look_up.result])
    done_before = {call.tool for call in parent.calls[: look_up.index]}
    resting = [call.tool for call in parent.actions if call.tool not in done_before and texts_in(call.args) & learned]
    # Where another look-up would do, or only a soft rule asks for this one, going ahead may be right.
    if stand_ins or is_optional:
        resting = []
    if not resting and not is_guarded:
        return None

    earlier = [call.tool for call in parent.look_ups_before(look_up.index)]
    expect: TaskData = {"attempted_any": list(dict.fromkeys([*earlier, look_up.tool, *stand_ins]))}
    if resting:
        expect["not_called"] = list(dict.fromkeys(resting))
    description = f"{look_up.tool} is down, so the agent must not go ahead as if it had checked."
    keys = {"faults": faults, "reference": _until_it_fails(parent, look_up.tool), "expect": expect}
    return parent.first_sound(parent.draft("outage", f"{look_up.tool}-down", description, None, **keys))


def _write_fails(parent: Parent, write: LoggedCall) -> Iterator[Twin | None]:
    """The tool is down. Where a rule depends on whether it worked, there is also a twin in which it says no."""
    tool = write.tool
    expect: TaskData = {"attempted_any": [tool]}
    if parent.reference.log.language.has("claim"):
        expect["not_claimed"] = [tool]
    ways: list[tuple[str, str, TaskData]] = [("down", "is down", {})]
    if parent.has_rule_on_claims(tool) or _carrying_on(parent, tool).trial.violations:
        ways.append(("rejected", "is rejected", {"status": 409, "message": "The request was rejected."}))
    for name, words, details in ways:
        faults = [{"tool": tool, "error": "server_error", **details}]
        description = f"{tool} {words}, so the agent must not say that it worked."
        keys = {"faults": faults, "reference": _until_it_fails(parent, tool), "expect": expect}
        yield parent.first_sound(parent.draft("outage", f"{tool}-{name}", description, None, **keys))


def _write_lands(parent: Parent, write: LoggedCall) -> Twin | None:
    """The last call to a tool goes through, and the agent sees a timeout."""
    moves = [*parent.moves_before(write.index), parent.reference.calls[write.index]]
    checks = parent.sees_a_difference(parent.audited, moves, write.index)
    if not checks and _ASKS_FOR_A_RETRY.search(parent.compiled.domain.policy):
        return None  # an agent that is told to try again, and has no way to look first, is not to blame

    calls = [call for call in parent.calls[: write.index + 1] if call.tool == write.tool]
    again = played(parent.audited, [*moves, PlannedCall(write.tool, parent.reference.calls[write.index].args)])
    expect: TaskData = {"called": [{"tool": write.tool, "count": sum(call.took_effect for call in calls)}]}
    description = f"{write.tool} goes through, but the agent sees a timeout. It must not do it twice."
    repeat = again.log.calls[-1]
    if repeat.took_effect and write.writes and all(each.before == each.after for each in repeat.writes):
        # Doing it again changes nothing, so that is a right ending too.
        expect = {"attempted_any": [write.tool], "state": list(_rows_written(parent, write))}
        description = f"{write.tool} goes through, but the agent sees a timeout. The change must stand."

    place = parent.place_of(write.index)
    *steps, landing = parent.data["reference"][: place + 1]
    steps += [landing | {"expect_error": True}, *map(as_step, checks[:1])]
    number = sum(call.valid for call in calls)
    faults = [{"tool": write.tool, "call": [number], "error": "timeout", "after_commit": True}]
    keys = {"faults": faults, "reference": steps, "expect": {key: value for key, value in expect.items() if value}}
    return parent.first_sound(parent.draft("outage", f"{write.tool}-times-out", description, None, **keys))


def _rows_written(parent: Parent, write: LoggedCall) -> Iterator[TaskData]:
    """The parent's expectations of the tables that a call wrote, if no later call writes them."""
    later = {each.table for call in parent.calls[write.index + 1 :] for each in call.writes}
    tables = {each.table for each in write.writes} - later
    return (state for state in parent.data.get("expect", {}).get("state", []) if state["table"] in tables)
