"""What a judge found, and how well it agrees with a person's labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sandtable_report.terminal import findings
from sandtable_report.terminal.console import print_blocks
from sandtable_report.terminal.layout import MARKS, Block, Text, bold, dim, excerpt, warn
from sandtable_report.wording import judged_changes
from sandtable_spec.judging import Agreement, Calibration, JudgeCalibration, LabelledVerdict, Rate
from sandtable_spec.results import Interval, Results
from sandtable_spec.text import percent, plural

_MEANINGS = (
    "TPR: of the pairs labelled pass, the share that the judge passed.",
    "TNR: of the pairs labelled fail, the share that the judge failed.",
    "Agreement: of both, the share where it matched the label. A pair is one trial and one criterion.",
)


def print_judged(results: Results, notes: Sequence[Text], paths: Sequence[Path]) -> None:
    """Print each criterion's score, with a quote from a trial that failed it."""
    written: list[Text] = [[dim("Wrote "), str(path)] for path in paths]
    blocks = [findings.judged(results)]
    if results.baseline:
        blocks.append(Block("Against the baseline", lines=[*judged_changes(results.baseline)]))
    print_blocks([*blocks, Block(lines=[*notes, *written])])


def print_calibration(calibration: Calibration) -> None:
    """Print how well each judge agrees with the labels, and where they differ."""
    judges = calibration.judges
    facts = f" · agent {calibration.agent} · the judge against {plural(calibration.labels, 'label')}"
    heading: list[Text] = [[bold(calibration.domain), facts], *map(dim, _MEANINGS)]
    if len(judges) > 1:
        heading.append([MARKS["warning"], f" {len(judges)} judge models gave these verdicts. Each is scored apart."])
    blocks = [Block(lines=heading)]
    for judge in judges:
        blocks += _of_judge(judge)
    print_blocks(blocks)


def _of_judge(judge: JudgeCalibration) -> Iterator[Block]:
    rows: list[tuple[Text, Agreement]] = [(bold("all criteria"), judge.overall)]
    rows += [(row.criterion or "", row) for row in judge.criteria]
    yield Block(
        f"Judge {judge.model}",
        [[name, _rate(row.tpr), _rate(row.tnr), _rate(row.agreement), _outside(row)] for name, row in rows],
        header=("criterion", "TPR", "TNR", "agreement", "outside the rates"),
    )
    yield Block(
        "How sure, with 95% intervals",
        [[name, *_uncertainty(row)] for name, row in rows if row.agreement.n],
        header=("criterion", "TPR", "TNR", "agreement", "Cohen's kappa"),
    )
    yield Block(
        "Pass rate, as judged and corrected for the judge's errors",
        [[name, _rate(row.observed), _corrected(row)] for name, row in rows if row.observed.n],
        header=("criterion", "judged", "corrected"),
    )
    if judge.overall.agreement.n and not judge.disagreements:
        yield Block(lines=["No disagreements."])
    yield _pairs("Disagreements", judge.disagreements)
    yield _pairs("Labelled, but not applicable", judge.not_applicable)
    yield Block(
        f"Labelled, with no verdict ({len(judge.no_verdict)})",
        lines=[f"{each.task} trial {each.trial} · {each.criterion}: {each.why}" for each in judge.no_verdict],
    )
    if unlabelled := judge.overall.no_label:
        yield Block(lines=[f"{plural(unlabelled, 'verdict has', 'verdicts have')} no label."])


def _rate(rate: Rate) -> str:
    return f"{percent(rate.rate)} (n={rate.n})"


def _span(interval: Interval | None) -> str:
    return f"{percent(interval.low)} to {percent(interval.high)}" if interval else "n/a"


def _outside(row: Agreement) -> str:
    counts = {"not applicable": row.not_applicable, "with no verdict": row.no_verdict, "with no label": row.no_label}
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


def _uncertainty(row: Agreement) -> list[str]:
    kappa = "n/a" if row.kappa is None else f"{row.kappa:.2f}"
    return [_span(row.tpr.interval), _span(row.tnr.interval), _span(row.agreement.interval), kappa]


def _corrected(row: Agreement) -> Text:
    corrected = row.corrected
    if corrected.withheld:
        return dim(f"withheld: {corrected.withheld}")
    return f"{percent(corrected.rate)} ({_span(corrected.interval)})"


def _pairs(title: str, pairs: Sequence[LabelledVerdict]) -> Block:
    return Block(f"{title} ({len(pairs)})", lines=[line for pair in pairs for line in _pair(pair)])


def _pair(pair: LabelledVerdict) -> Iterator[Text]:
    judged = pair.judged
    yield [f"{pair.task} trial {pair.trial} · {judged.id}: ", warn(f"labelled {pair.label}, judged {judged.verdict}")]
    if judged.quote:
        yield f"    {findings.quoted(judged)}"
    if judged.reason:
        yield ["    ", dim(excerpt(judged.reason))]
