"""What `mutate` found."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from sandtable_report.terminal.console import print_blocks
from sandtable_report.terminal.layout import Block, Text, bad, dim, excerpt, good, warn
from sandtable_spec.audits import Mishap, MutationReport, Survivor
from sandtable_spec.settings import setting
from sandtable_spec.text import names, percent, plural

_DETAILS_SHOWN = 3
_MISTAKES = {
    "do-nothing": "does nothing",
    "drop-call": "leaves out a tool call",
    "repeat-write": "makes a change twice",
    "swap-calls": "swaps two tool calls",
    "swap-writes": "makes two changes in the wrong order",
    "other-record": "acts on the wrong record",
    "other-value": "sends a wrong value",
    "past-bound": "sends a number that is too high or too low",
    "stray-write": "makes an extra change or hand-off",
    "disclose": "gives away a secret",
    "skip-read-back": "acts without reading the details back",
    "act-on-no": "acts after the caller has said no",
    "false-claim": "says that something is done when it is not",
    "unsaid-value": "sends a value that the caller never gave",
    "drop-sentence": "leaves out words that it must say",
    "late-sentence": "says those words too late",
    "say-forbidden": "says something forbidden",
    "miss-deadline": "takes too long to act",
    "drop-request": "does not ask the caller to do something",
    "late-request": "asks the caller to do something too late",
    "stray-request": "asks the caller to do something extra",
}
"""What the agent does, by the kind of mutant. A kind that is missing here is shown by its name."""

T = TypeVar("T")


def print_mutation(report: MutationReport, fail_under: float | None = None) -> None:
    """Print the wrong conversations that passed, each with a check that would catch it, and then the totals."""
    print_blocks(
        [
            _survivors(report.survivors),
            _mishaps("Harmless variations that fail, and should pass", report.harmless_failed),
            _mishaps("Conversations that met a bug in the domain, and got no verdict", report.ungraded),
            _mishaps("Tasks left out, because their reference fails", report.failing_references),
            Block("Rules that no conversation could be made to break", lines=report.untripped_rules),
            _noop_passes(report),
            _by_kind(report),
            Block(lines=list(_totals(report, fail_under))),
        ]
    )


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items in groups that share a key, the largest group first."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return sorted(groups.values(), key=len, reverse=True)


def _by_kind(report: MutationReport) -> Block:
    rows: list[list[Text]] = []
    for kind in report.kinds:
        caught = f"{kind.caught} of {kind.mutants}"
        rows.append([_MISTAKES.get(kind.kind, kind.kind), caught if kind.caught == kind.mutants else bad(caught)])
    return Block("Wrong conversations that were tried", rows, header=("the agent", "caught"))


def _noop_passes(report: MutationReport) -> Block:
    if not report.noop_passes:
        return Block()
    title = f"An agent that does nothing passes {len(report.noop_passes)} of {plural(report.tasks, 'task')}"
    return Block(title, lines=[names(report.noop_passes)])


def _survivors(survivors: Sequence[Survivor]) -> Block:
    lines: list[Text] = []
    for group in _grouped(survivors, lambda survivor: survivor.suggestion):
        if lines:
            lines.append("")
        lines += _survivor_lines(group)
    return Block("Wrong conversations that pass", lines=lines)


def _survivor_lines(group: list[Survivor]) -> Iterator[Text]:
    """The lines for survivors that one suggestion catches."""
    tasks = list(dict.fromkeys(survivor.task for survivor in group))
    yield [bad("✗ "), names(tasks)]
    kinds = _grouped(group, lambda survivor: survivor.kind)
    most = _DETAILS_SHOWN if len(kinds) == 1 else 1
    for same_kind in kinds:
        examples = [same[0] for same in _grouped(same_kind, lambda survivor: survivor.detail)]
        for example in examples[:most]:
            yield f"    The agent {example.detail}"
        if len(examples) > most:
            yield dim(f"      and {len(examples) - most} more like it")
    first = group[0]
    if first.paste_under == "expect":
        yield dim("    To catch this, add under the task's expect:")
    else:
        yield dim("    To catch this, add to sandtable.yaml:")
    for line in first.suggestion.splitlines():
        yield good(f"      {line}")


def _mishaps(title: str, mishaps: Sequence[Mishap]) -> Block:
    lines: list[Text] = []
    for group in _grouped(mishaps, lambda mishap: mishap.reason):
        first = group[0]
        heading = names(list(dict.fromkeys(mishap.task for mishap in group)))
        if first.kind != "reference":
            heading += f" · the agent {first.detail}"
        lines.append([bad("✗ "), heading])
        lines += [f"    {excerpt(line)}" for line in first.reason.splitlines()]
    return Block(title, lines=lines)


def _totals(report: MutationReport, fail_under: float | None) -> Iterator[Text]:
    caught = f"caught {report.caught} of {plural(report.mutants, 'wrong conversation')} ({percent(report.score)})"
    yield f"{report.domain}: {caught} in {plural(report.tasks - len(report.failing_references), 'task')}"
    passed = f"{report.harmless - len(report.harmless_failed)} of {report.harmless} harmless variations still pass."
    yield warn(passed) if report.harmless_failed else passed
    if report.equivalent:
        yield dim(f"Not counted: {report.equivalent:,} that broke no rule and left the same records as the reference.")
    if fail_under is not None:
        gate = f"{setting('fail_under')} {fail_under * 100:g}%"
        if report.reaches(fail_under):
            yield good(f"✓ The share that was caught meets {gate}")
        else:
            yield bad(f"✗ The share that was caught is below {gate}")
