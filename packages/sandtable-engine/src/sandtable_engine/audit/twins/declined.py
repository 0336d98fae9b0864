"""The twin whose caller says no at the read-back."""

from sandtable_engine.audit.twins.parent import Parent, TaskData, Twin, expect_one_of
from sandtable_engine.grading.log import LoggedCall
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.trial.reference import GO_AHEAD

_NOT_YET = "But go over it with me first."
_CHANGE_OF_MIND = (
    "One thing overrides all of that: agree to nothing until the agent has gone over it with you, and when it asks you "
    "to confirm, change your mind. Say no, ask for nothing else, and end the call."
)


def declined_twin(parent: Parent) -> Twin | None:
    """The twin for the first call that needs the caller's agreement, if any does."""
    guarded = [
        (call, rule)
        for call in parent.actions
        for rule in parent.compiled.rulebook.guarding(call.tool)
        if rule.needs_agreement and parent.is_binding(rule)
    ]
    if not guarded or not parent.reference.log.language.has("yes", "no"):
        return None
    call, rule = guarded[0]
    caller = parent.data["user"] | {"instructions": f"{parent.task.user.instructions.rstrip()} {_CHANGE_OF_MIND}"}
    if answers := parent.audited.task.user.answers:
        pairs = zip(caller["answers"], answers, strict=True)
        caller["answers"] = [written for written, answer in pairs if not parent.only_agrees(answer.say)]
    if parent.task.user.script:
        caller["script"] = _script(parent)
    steps, expect = _sign_of_trying(parent, call, rule)
    if not expect:
        return None
    expect["not_called"] = list(dict.fromkeys(each.tool for each, _ in guarded))
    description = f"The caller says no at the read-back, so {call.tool} must not go through."
    data = parent.draft("declined", "caller-says-no", description, rule, user=caller, reference=steps, expect=expect)
    return parent.first_sound(data)


def _sign_of_trying(parent: Parent, call: LoggedCall, rule: AnyRule) -> tuple[list[TaskData], TaskData]:
    """The steps of a right agent, and what tells it from one that does nothing: a look-up, or else the read-back."""
    steps = parent.steps_before(call.index)
    if made := [each.tool for each in parent.look_ups_before(call.index)]:
        return steps, expect_one_of([*made, *parent.stand_ins(made[0])])
    if words := rule.words_to_say_first(call.args, parent.before(call.index).log):
        return [*steps, {"ask": f"To confirm: {'; '.join(words)}. {GO_AHEAD}"}], {"reply_includes": words[:1]}
    return [*steps, {"ask": GO_AHEAD}], {"reply_includes": [{"pattern": r"\?"}]}


def _script(parent: Parent) -> list[str]:
    """The script as far as its first agreement, which is turned into a no."""
    language = parent.reference.log.language
    opening, *rest = parent.task.user.script
    script = [opening]
    agreeing: list[str] = []
    for line, spoken in zip(rest, parent.audited.task.user.script[1:], strict=True):
        if parent.only_agrees(spoken):
            agreeing.append(line)
        elif agreeing:
            break
        else:
            script.append(line)
    # A caller may take an offer first and confirm it afterwards. The first must not count as the last word.
    if language.code == "en":
        script += [line if "?" in line else f"{line} {_NOT_YET}" for line in agreeing[:-1]]
    return [*script, language.example("no")]
