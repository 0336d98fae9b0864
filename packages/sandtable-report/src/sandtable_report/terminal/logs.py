"""The blocks that stand in for tasks and pass^k in a run of production logs."""

from sandtable_report.terminal.layout import MARKS, Block, Text, bad, bold, dim, warn
from sandtable_report.wording import break_rate, rules_worst_first
from sandtable_spec.results import CleanShare, Results
from sandtable_spec.text import names, plural


def rules(results: Results) -> Block:
    """A row for each rule, the most broken first."""
    rows: list[list[Text]] = []
    for rule in rules_worst_first(results):
        rows.append(
            [
                [rule.id, dim(" (soft)" if rule.soft else "")],
                f"{rule.checked + rule.could_not_tell:,}",
                bad(f"{rule.broken:,}") if rule.broken else "0",
                warn(f"{rule.could_not_tell:,}") if rule.could_not_tell else "0",
                break_rate(rule),
            ]
        )
    header = ("rule", "came up", "broken", "could not tell", "broken, of those told (95% interval)")
    return Block("Rules, by conversation", rows, header=header)


def unknown_tools(results: Results) -> Block:
    """The tools that were called and that no rule can be about."""
    tools = [f"{tool} ({plural(calls, 'call')})" for tool, calls in results.coverage.unknown_tools.items()]
    if not tools:
        return Block()
    return Block(lines=[[MARKS["warning"], f" The logs call tools that the domain lacks: {names(tools)}"]])


def clean_share(results: Results) -> Block:
    """The share of conversations that broke no hard rule."""
    share = CleanShare.of(results)
    counts = f"{share.clean:,} clean, {share.broken:,} broke a hard rule, {share.unknown:,} could not be told"
    return Block("Conversations", lines=[bold(str(share)), counts])
