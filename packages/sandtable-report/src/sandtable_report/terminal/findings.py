"""What went wrong in a run, and what else its reader should know."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from sandtable_report.terminal.layout import MARKS, Block, Span, Text, bad, dim, excerpt, warn
from sandtable_report.wording import (
    OWNERS,
    modes_in_words,
    no_tool_warning,
    owner_counts,
    put_back_in_words,
    replay_in_words,
    unparsed_call_warning,
)
from sandtable_spec.results import FailureMode, JudgedVerdict, Results, Tokens, Trial
from sandtable_spec.text import names, percent, plural
from sandtable_spec.transcript import gist

_MOST_MODES = 6
_MOST_EFFECTS = 3  # under the broken rules, which they must not push off the screen
_MOST_REASONS = 5
_MOST_SKIPS_READ = 1000


def no_tool(results: Results) -> Block:
    """The warning that comes before all else, if the agent called no tool."""
    if warning := no_tool_warning(results):
        return Block(lines=[[MARKS["warning"], " ", warn(warning)]])
    return Block()


def failure_modes(results: Results) -> Iterator[Block]:
    """The commonest failures: a block for broken rules, and one for missed expectations."""
    most = _MOST_MODES
    for title, group in modes_in_words(results).items():
        lines: list[Text] = []
        for mode, words in group[:most]:
            lines += _mode_lines(mode, words)
        if rest := [mode.id for mode, _ in group[most:]]:
            lines.append(dim(f"Less often: {names(rest)}"))
        yield Block(f"Top failure modes: {title.lower()}", lines=lines)
        most = _MOST_EFFECTS


def _mode_lines(mode: FailureMode, words: str) -> Iterator[Text]:
    if words == mode.id:
        yield bad(f"✗ {mode.id}")
    else:
        yield [bad(f"✗ {mode.id}"), f"  {excerpt(gist(words))}"]
    yield dim(f"    {plural(mode.count, 'trial')} in {names(mode.tasks, 3)}")
    if mode.example:
        yield f"    {excerpt(gist(mode.example))}"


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
        tasks = list(dict.fromkeys(task_ids))
        lines.append([warn(f"○ {plural(len(task_ids), 'trial')}"), dim(f" in {names(tasks, 3)}")])
        lines.append(f"    {excerpt(reason)}")
    shown = sum(len(task_ids) for _, task_ids in reasons)
    if results.skipped > shown:
        lines.append(dim(f"… and {results.skipped - shown} more"))
    return Block("Skipped trials, which have no verdict", lines=lines)


def owners(results: Results) -> Block:
    """Who is likely to blame for the trials that did not pass, with the evidence from the first trial of each."""
    lines: list[Text] = []
    for owner, count in owner_counts(results).items():
        lines.append([f"{owner}: {plural(count, 'trial')}", dim(f" ({OWNERS[owner]})")])
        unpassed = (trial for task in results.tasks for trial in task.trials.packed if trial.outcome != "passed")
        marker = f'"owner":"{owner}"'.encode()
        for trial in (packed.unpack() for packed in unpassed if marker in packed.json()):
            if trial.attribution and trial.attribution.owner == owner:
                lines.append(["    ", dim(f"{_place(trial)}: "), excerpt(gist(trial.attribution.evidence))])
                break
    return Block("Likely to blame for the trials that did not pass", lines=lines)


def judged(results: Results) -> Block:
    """Each judged criterion's score, with a quote from the first trial that failed it."""
    if not results.judged:
        return Block()
    criteria = results.judged.criteria
    examples = _first_failures(results, {criterion.id for criterion in criteria if criterion.failed})
    lines: list[Text] = []
    for criterion in criteria:
        decided = criterion.passed + criterion.failed
        line: list[str | Span] = [f"{criterion.id}  {percent(criterion.score)} ({criterion.passed}/{decided})"]
        if criterion.not_applicable:
            line.append(dim(f", {criterion.not_applicable} not applicable"))
        lines.append(line)
        if criterion.id in examples:
            lines.append(examples[criterion.id])
    return Block("Judged by a model, which fails no trial", lines=lines)


def _first_failures(results: Results, wanted: set[str]) -> dict[str, Text]:
    """For each wanted criterion, a line on the first trial that failed it."""
    found: dict[str, Text] = {}
    if not wanted:
        return found
    for trial in _trials_with(results, b'"verdict":"fail"'):
        if not trial.judged:
            continue
        for verdict in trial.judged.verdicts:
            if verdict.verdict == "fail" and verdict.id not in found:
                quote = f"{quoted(verdict)} " if verdict.quote else ""
                found[verdict.id] = ["    ", warn(f"{_place(trial)}: "), quote, dim(excerpt(verdict.reason))]
        if wanted <= found.keys():
            break
    return found


def quoted(verdict: JudgedVerdict) -> str:
    """The words that a judge quoted, with a warning if nobody said them."""
    quote = f'"{excerpt(verdict.quote)}"'
    if not verdict.quote_found:
        quote += " (not in the transcript)"
    return quote


def _trials_with(results: Results, marker: bytes) -> Iterator[Trial]:
    """The trials whose JSON holds `marker`: a search costs far less than parsing each."""
    return (trial.unpack() for task in results.tasks for trial in task.trials.packed if marker in trial.json())


def _place(trial: Trial) -> str:
    return f"{trial.task_id} trial {trial.trial + 1}"


def notices(results: Results) -> Block:
    """Warnings on how far the results can be trusted."""
    return Block(lines=[[MARKS["warning"], " ", notice] for notice in _notices(results)])


def _notices(results: Results) -> Iterator[str]:
    if pending := [f"{item.kind} {item.id}" for item in results.pending_review]:
        yield f"These results are provisional: {plural(len(pending), 'item')} pending review ({names(pending, 5)})."
    if notice := replay_in_words(results):
        yield notice
    if not results.no_tool_called and (notice := unparsed_call_warning(results)):  # else it is in that warning
        yield notice
    if results.without_policy:
        yield "The agent was prompted without the policy."
    if results.restarts:
        yield f"{plural(results.restarts, 'restart')}: a skipped attempt was played again, and its cost is counted."
    for role, models in (("agent", results.usage.agent), ("caller", results.usage.user)):
        if cut_off := Tokens.total(models.values()).cut_off:
            yield f"{plural(cut_off, f'{role} reply', f'{role} replies')} cut off at the token limit."
    if notice := put_back_in_words(results):
        if example := next((trial for trial in _trials_with(results, b'"putBack"') if trial.put_back), None):
            notice += f". In {_place(example)}, {excerpt(gist(example.put_back[0].why))}"
        yield notice
    notes = results.caller_notes
    if notes.turns:
        notice = f"The caller left its role in {plural(notes.turns, 'turn')} of {plural(notes.trials, 'trial')}"
        noted = (trial for trial in _trials_with(results, b'"callerNotes"') if trial.caller_notes)
        if example := next(noted, None):
            notice += f', as in {_place(example)}: "{excerpt(example.caller_notes[0].text)}"'
        yield notice
