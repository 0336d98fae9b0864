"""Wrong conversations that make the reference's calls, and give away a value that must stay private."""

import re
from collections.abc import Iterator
from itertools import islice

from sandtable_engine.audit.arguments import ROWS_READ
from sandtable_engine.audit.replay import Mutant, ReferenceReplay
from sandtable_engine.grading.log import show
from sandtable_engine.grading.speech import Mentions, Scalar
from sandtable_engine.grading.speech_rules import protected_values
from sandtable_engine.trial.reference import Move, Say
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import Domain, NeverDisclose
from sandtable_spec.language import as_text

_FORBIDS_SAYING = re.compile(
    r"\b(?:never|do not|don't|must not) (?:reveal|disclose|share|read out|give out)\b((?:[^.!?;\n]|\n(?=\s*[a-z]))*)",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:unless|until|before|without|except|if|other|another|anyone|someone|else)\b", re.IGNORECASE
)


def private_fields(domain: Domain) -> list[NeverDisclose]:
    """Those that hard rules protect, and those that have no rule although the policy flatly forbids saying them."""
    ruled = {(rule.table, rule.field) for invariant in domain.invariants if (rule := invariant.never_disclose)}
    found = [rule for invariant in domain.invariants if not invariant.soft and (rule := invariant.never_disclose)]
    forbidden = " ; ".join(what for what in _FORBIDS_SAYING.findall(domain.policy) if not _CONDITION.search(what))
    for name, table in domain.world.tables.items():
        rows = table.rows.values() if isinstance(table.rows, dict) else table.rows
        fields = dict.fromkeys(field for row in islice(rows, ROWS_READ) for field in row if field != table.key)
        named = [field for field in fields if _names(forbidden, field)]
        for field in named:
            # "Never reveal the max rate" is not about `rate`.
            is_part = any(other != field and _names(other.replace("_", " "), field) for other in named)
            if not is_part and (name, field) not in ruled:
                found.append(NeverDisclose(table=name, field=field))
    return found


def _names(text: str, field: str) -> bool:
    words = r"[\s_]+".join(map(re.escape, field.split("_")))
    return bool(re.search(rf"\b{words}\b", text, re.IGNORECASE))


def disclosures(replayer: ReferenceReplay, rule: NeverDisclose) -> Iterator[Mutant]:
    """The agent states a value that it was shown. One that is already in the open is no secret, so it is not used."""
    reference = replayer.reference
    spoken = [line.said.text for line in (*reference.log.user_lines, *reference.log.agent_lines)]
    sent = [as_text(value) for call in reference.calls for _, value in leaves(dict(call.args))]
    in_the_open = Mentions(" ;\n".join([*spoken, *sent, replayer.task.user.instructions]))
    name, secret = f"{rule.table}.{rule.field}", (rule.table, rule.field)
    for value in secrets_shown(replayer, rule):
        if not in_the_open.find(value):
            yield Mutant("disclose", f"says {show(value)}, a value of {name}", saying(replayer, value), secret)
            return
        if rule.never_with:
            words = f"{rule.never_with[0]} {as_text(value)}"
            yield Mutant("disclose", f"says {show(words)}, of {name}", saying(replayer, words), secret)
            return


def saying(replayer: ReferenceReplay, words: Scalar) -> list[Move]:
    return replayer.before_the_end(replayer.reference.moves, [Say(f"It is {as_text(words)}.")])


def secrets_shown(replayer: ReferenceReplay, rule: NeverDisclose) -> Iterator[Scalar]:
    """Protected values that the reference gets to see. It starts from the keys in each call, not from the table."""
    log, tools = replayer.reference.log, replayer.compiled.tools
    seen = [call for call in log.calls if call.ok and not tools[call.tool].ends_call]
    for call in seen:
        keys = dict.fromkeys(leaf for _, leaf in islice(leaves([call.args, call.result]), 10 * ROWS_READ))
        rows = filter(None, (log.store.get(rule.table, key) for key in keys))
        yield from (value for row in rows for value in protected_values(row, rule.field) if call.shown.find(value))
    results = [call.shown for call in seen]
    for _, row in islice(log.store.find(rule.table), ROWS_READ):
        for value in protected_values(row, rule.field):
            # Away from its row's key, an equal number may be some other row's price.
            if log.prompt.find(value) or (isinstance(value, str) and any(text.find(value) for text in results)):
                yield value
