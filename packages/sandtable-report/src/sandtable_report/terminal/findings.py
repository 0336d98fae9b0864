"""What went wrong in a run, and what else its reader should know."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from sandtable_report.terminal.layout import MARKS, Block, Text, bad, dim, excerpt, warn
from sandtable_report.wording import modes_in_words
from sandtable_spec.results import Results, Tokens, Trial
from sandtable_spec.text import names, percent, plural
from sandtable_spec.transcript import gist

_MOST_MODES = 6
_MOST_EFFECTS = 3  # under the broken rules, which they must not push off the screen
_MOST_REASONS = 5
_MOST_SKIPS_READ = 1000


def failure_modes(results: Results) -> Iterator[Block]:
    for place, (title, group) in enumerate(modes_in_words(results).items()):
        most = _MOST_EFFECTS if place else _MOST_MODES
        lines: list[Text] = []
        for mode, words in group[:most]:
            meaning = "" if words == mode.id else f"  {excerpt(gist(words))}"
            lines.append([bad(f"✗ {mode.id}"), meaning])
            lines.append(dim(f"    {plural(mode.count, 'trial')} in {names(mode.tasks, 3)}"))
            if mode.example:
                lines.append(f"    {excerpt(gist(mode.example))}")
        if rest := [mode.id for mode, _ in group[most:]]:
            lines.append(dim(f"Less often: {names(rest)}"))
        yield Block(f"Top failure modes: {title.lower()}", lines=lines)


def skips(results: Results) -> Block:
    """Why trials were skipped, the commonest reason first."""
    skipped = (trial for task in results.tasks for trial in task.trials.packed if trial.outcome == "skipped")
    by_reason = defaultdict(list)
    for packed in islice(skipped, _MOST_SKIPS_READ):
        trial = packed.unpack()
        by_reason[gist(trial.error or "No reason was recorded.")].append(trial.task_id)
    reasons = sorted(by_reason.items(), key=lambda item: -len(item[1]))[:_MOST_REASONS]
    lines: list[Text] = []
    for reason, task_ids in reasons:
        lines.append([warn(f"○ {plural(len(task_ids), 'trial')}"), dim(f" in {names([*dict.fromkeys(task_ids)], 3)}")])
        lines.append(f"    {excerpt(reason)}")
    if (more := results.skipped - sum(len(task_ids) for _, task_ids in reasons)) > 0:
        lines.append(dim(f"… and {more} more"))
    return Block("Skipped trials, which count neither way", lines=lines)


def judged(results: Results) -> Block:
    criteria = results.judged.criteria if results.judged else []
    quotes = _first_failures(results, {criterion.id for criterion in criteria if criterion.failed})
    lines: list[Text] = []
    for criterion in criteria:
        decided = criterion.passed + criterion.failed
        score = f"{percent(criterion.passed / decided if decided else None)} ({criterion.passed}/{decided})"
        aside = f", {criterion.not_applicable} not applicable" if criterion.not_applicable else ""
        lines.append([f"{criterion.id}  {score}", dim(aside)])
        lines += quotes.get(criterion.id, [])
    return Block("Judged by a model, which fails no trial", lines=lines)


def _first_failures(results: Results, wanted: set[str]) -> dict[str, list[Text]]:
    found: dict[str, list[Text]] = {}
    for trial in _trials_with(results, b'"verdict":"fail"') if wanted else ():
        for verdict in trial.judged.verdicts if trial.judged else ():
            if verdict.verdict == "fail" and verdict.id not in found:
                unfound = "" if verdict.quote_found else " (not in the transcript)"
                quote = f'"{excerpt(verdict.quote)}"{unfound} ' if verdict.quote else ""
                found[verdict.id] = [["    ", warn(f"{_place(trial)}: "), quote, dim(excerpt(verdict.reason))]]
        if wanted <= found.keys():
            break
    return found


def _trials_with(results: Results, marker: bytes) -> Iterator[Trial]:
    """The trials whose JSON holds `marker`: a search costs far less than parsing each."""
    return (trial.unpack() for task in results.tasks for trial in task.trials.packed if marker in trial.json())


def _place(trial: Trial) -> str:
    return f"{trial.task_id} trial {trial.trial + 1}"


def notices(results: Results) -> Block:
    return Block(lines=[[MARKS["warning"], " ", notice] for notice in _notices(results)])


def _notices(results: Results) -> Iterator[str]:
    if pending := [f"{item.kind} {item.id}" for item in results.pending_review]:
        yield f"These results are provisional: {plural(len(pending), 'item')} pending review ({names(pending, 5)})."
    if results.without_policy:
        yield "The agent was prompted without the policy."
    if results.restarts:
        yield f"{plural(results.restarts, 'restart')}: a skipped attempt was played again, and its cost is counted."
    for role, models in (("agent", results.usage.agent), ("caller", results.usage.user)):
        if cut_off := Tokens.total(models.values()).cut_off:
            yield f"{plural(cut_off, f'{role} reply', f'{role} replies')} cut off at the token limit."
    if (notes := results.caller_notes).turns:
        noted = (trial for trial in _trials_with(results, b'"callerNotes"') if trial.caller_notes)
        example = "".join(f', as in {_place(t)}: "{excerpt(t.caller_notes[0].text)}"' for t in islice(noted, 1))
        yield f"The caller left its role in {plural(notes.turns, 'turn')} of {plural(notes.trials, 'trial')}{example}"
