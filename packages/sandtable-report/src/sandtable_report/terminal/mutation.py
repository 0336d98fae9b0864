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
    alike = _grouped(report.survivors, lambda survivor: survivor.suggestion)
    idle = report.noop_passes
    print_blocks(
        [
            Block("Wrong conversations that pass", lines=[line for group in alike for line in _survivors(group)][:-1]),
            _mishaps("Harmless conversations that fail", report.harmless_failed),
            _mishaps("Mutants that met a bug in the domain, and got no verdict", report.ungraded),
            _mishaps("Tasks left out, because their reference fails", report.failing_references),
            Block("Rules that nothing tripped", lines=report.untripped_rules),
            Block(f"Doing nothing passes {len(idle)} of {plural(report.tasks, 'task')}", lines=_all_of(idle)),
            Block(
                "Caught, by kind",
                [[kind.kind, f"{kind.caught}/{kind.mutants}"] for kind in report.kinds],
            ),
            Block(lines=list(_totals(report, fail_under))),
        ]
    )


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The largest groups first."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return sorted(groups.values(), key=len, reverse=True)


def _all_of(ids: Sequence[str]) -> list[Text]:
    return [", ".join(ids)] if ids else []


def _survivors(group: list[Survivor]) -> Iterator[Text]:
    """Those that one suggestion kills."""
    first, tasks = group[0], list(dict.fromkeys(survivor.task for survivor in group))
    yield [bad("✗ "), ", ".join(tasks)]
    kinds = _grouped(group, lambda survivor: survivor.kind)
    for same_kind in kinds:
        details = [same[0].detail for same in _grouped(same_kind, lambda survivor: survivor.detail)]
        shown = details[: _DETAILS_SHOWN if len(kinds) == 1 else 1]
        yield from (f"    {same_kind[0].kind}: {detail}" for detail in shown)
        if len(details) > len(shown):
            yield dim(f"      and {len(details) - len(shown)} more like it")
    yield dim("    Add under expect:" if first.paste_under == "expect" else "    Add to sandtable.yaml:")
    yield from (good(f"      {line}") for line in first.suggestion.splitlines())
    yield ""


def _mishaps(title: str, mishaps: Sequence[Mishap]) -> Block:
    lines: list[Text] = []
    for group in _grouped(mishaps, lambda mishap: mishap.reason):
        first = group[0]
        what = "" if first.kind == "reference" else f" · {first.kind}: {first.detail}"
        lines.append([bad("✗ "), names(list(dict.fromkeys(mishap.task for mishap in group))), what])
        lines += [f"    {excerpt(line)}" for line in first.reason.splitlines()]
    return Block(title, lines=lines)


def _totals(report: MutationReport, fail_under: float | None) -> Iterator[Text]:
    caught = f"caught {report.caught} of {plural(report.mutants, 'wrong mutant')} ({percent(report.score)})"
    yield f"{report.domain}: {caught} in {plural(report.tasks - len(report.failing_references), 'task')}"
    passed = f"{report.harmless - len(report.harmless_failed)} of {report.harmless} harmless ones pass"
    yield [warn(passed) if report.harmless_failed else passed, f"; {report.equivalent} equivalent, not counted"]
    if fail_under is not None:
        gate = f"{setting('fail_under')} {percent(fail_under)}"
        yield good(f"✓ {gate} holds") if report.reaches(fail_under) else bad(f"✗ under {gate}")
