"""What `mutate` found."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from sandtable_report.terminal.console import print_blocks
from sandtable_report.terminal.layout import Block, Text, bad, dim, excerpt, good, warn
from sandtable_spec.audits import Mishap, MutationReport, Survivor
from sandtable_spec.settings import setting
from sandtable_spec.text import names, percent, plural

_DETAILS_SHOWN = 3

T = TypeVar("T")


def print_mutation(report: MutationReport, fail_under: float | None = None) -> None:
    """Print the wrong conversations that passed, each with a check that would catch it, and then the totals."""
    print_blocks(
        [
            _survivors(report.survivors),
            _mishaps("Harmless conversations that fail", report.harmless_failed),
            _mishaps("Mutants that met a bug in the domain, and got no verdict", report.ungraded),
            _mishaps("Tasks left out, because their reference fails", report.failing_references),
            Block("Rules that nothing tripped", lines=report.untripped_rules),
            _noop_passes(report),
            Block("Caught, by kind", [[kind.kind, f"{kind.caught}/{kind.mutants}"] for kind in report.kinds]),
            Block(lines=list(_totals(report, fail_under))),
        ]
    )


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items in groups that share a key, the largest group first."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return sorted(groups.values(), key=len, reverse=True)


def _noop_passes(report: MutationReport) -> Block:
    if not report.noop_passes:
        return Block()
    title = f"Doing nothing passes {len(report.noop_passes)} of {plural(report.tasks, 'task')}"
    return Block(title, lines=[", ".join(report.noop_passes)])


def _survivors(survivors: Sequence[Survivor]) -> Block:
    lines: list[Text] = []
    for group in _grouped(survivors, lambda survivor: survivor.suggestion):
        if lines:
            lines.append("")
        lines += _survivor_lines(group)
    return Block("Wrong conversations that pass", lines=lines)


def _survivor_lines(group: list[Survivor]) -> Iterator[Text]:
    """The lines for survivors that one suggestion kills."""
    tasks = dict.fromkeys(survivor.task for survivor in group)
    yield [bad("✗ "), ", ".join(tasks)]
    kinds = _grouped(group, lambda survivor: survivor.kind)
    most = _DETAILS_SHOWN if len(kinds) == 1 else 1
    for same_kind in kinds:
        examples = [same[0] for same in _grouped(same_kind, lambda survivor: survivor.detail)]
        for example in examples[:most]:
            yield f"    {example.kind}: {example.detail}"
        if len(examples) > most:
            yield dim(f"      and {len(examples) - most} more like it")
    first = group[0]
    if first.paste_under == "expect":
        yield dim("    Add under expect:")
    else:
        yield dim("    Add to sandtable.yaml:")
    for line in first.suggestion.splitlines():
        yield good(f"      {line}")


def _mishaps(title: str, mishaps: Sequence[Mishap]) -> Block:
    lines: list[Text] = []
    for group in _grouped(mishaps, lambda mishap: mishap.reason):
        first = group[0]
        heading = names(list(dict.fromkeys(mishap.task for mishap in group)))
        if first.kind != "reference":
            heading += f" · {first.kind}: {first.detail}"
        lines.append([bad("✗ "), heading])
        lines += [f"    {excerpt(line)}" for line in first.reason.splitlines()]
    return Block(title, lines=lines)


def _totals(report: MutationReport, fail_under: float | None) -> Iterator[Text]:
    caught = f"caught {report.caught} of {plural(report.mutants, 'wrong mutant')} ({percent(report.score)})"
    yield f"{report.domain}: {caught} in {plural(report.tasks - len(report.failing_references), 'task')}"
    passed = f"{report.harmless - len(report.harmless_failed)} of {report.harmless} harmless ones pass"
    yield [warn(passed) if report.harmless_failed else passed, f"; {report.equivalent} equivalent, not counted"]
    if fail_under is not None:
        gate = f"{setting('fail_under')} {percent(fail_under)}"
        if report.reaches(fail_under):
            yield good(f"✓ {gate} holds")
        else:
            yield bad(f"✗ under {gate}")
