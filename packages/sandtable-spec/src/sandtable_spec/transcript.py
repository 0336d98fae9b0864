"""A trial as plain lines, for the terminal, JUnit and pytest."""

import json
import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sandtable_spec.results import (
    STOPPED,
    Change,
    Check,
    Event,
    PutBack,
    Recording,
    Results,
    ToolEvent,
    Trial,
    Violation,
    is_agent_call,
)
from sandtable_spec.text import names, plural, printable, shorten

Style = Literal["", "bold", "dim", "good", "bad", "warn", "caller", "call"]

_GUTTER = 7
_LONGEST_VALUE = 600
_MOST_RULES_NAMED = 12
_FRAMES = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)+")
_OUTCOMES: dict[str, tuple[Style, str]] = {"passed": ("good", "✓"), "failed": ("bad", "✗"), "skipped": ("warn", "○")}
_ENDINGS = {
    "user_stop": "the caller hung up",
    "max_turns": "it reached the turn limit",
    "tool_stop": "a tool ended the call",
    "error": "it ended in an error",
}


class DisplayLine(NamedTuple):
    """A line to show, with its style. `text` is safe to print: it holds no line break and no control character."""

    style: Style
    text: str
    marks: tuple[tuple[int, int], ...] = ()
    """Where the words that decided a finding start and end, in order."""


class Update(NamedTuple):
    """What is new in a conversation that is being followed."""

    task_id: str
    number: int
    is_start: bool
    events: list[Event]
    ended: Trial | None


def gist(error: str) -> str:
    """An error on one line, without the frames of its traceback, which would push the cause out of sight."""
    return " ".join(printable(_FRAMES.sub("", error)).split())


def transcript(trial: Trial, results: Results | None = None) -> list[DisplayLine]:
    """The conversation with each fault marked where it happened, what changed in the world, and the failed checks."""
    style, mark = _OUTCOMES[trial.outcome]
    ending = f"{plural(trial.turns, 'turn')}; {_ENDINGS[trial.end_reason]}"
    outcome = f"{trial.outcome} ({ending})"
    verdict_title = "Why it was skipped" if trial.skipped else "Failed checks"
    if trial.error == STOPPED:
        mark = "…"
        outcome = f"not finished ({plural(trial.turns, 'turn')} so far)"
        verdict_title = "Why it has no verdict"
    lines = list(_lines(style, f"{mark} {trial.task_id} trial {trial.trial + 1} {outcome}"))
    if trial.recording:
        lines += _lines("dim", _origin(trial.recording), "  ")
    if results:
        for task in results.tasks:
            if task.id == trial.task_id and task.description:
                lines += _lines("dim", task.description.strip(), "  ")
    sections = {
        "": _conversation(trial, results),
        "Changes to the world": (line for change in trial.changes for line in _lines("", _change(change), "  ")),
        "Judged by a model": _judged(trial),
        "Rules": () if trial.error == STOPPED else _rules(trial, results),
        "Could not tell": _doubts(trial),
        verdict_title: _failures(trial, results),
        "Likely to blame": _owner(trial),
    }
    for title, section in sections.items():
        body = list(section)
        if not body:
            continue
        lines.append(DisplayLine("", ""))
        if title:
            lines.append(DisplayLine("bold", title))
        lines += body
    return lines


def update_lines(update: Update) -> Iterator[DisplayLine]:
    """What to print next of a conversation that is being followed. Its verdict comes last."""
    if update.is_start:
        yield DisplayLine("", "")
        yield from _lines("bold", f"▶ {update.task_id} trial {update.number + 1}")
    said = Trial(task_id=update.task_id, trial=update.number, passed=False, events=update.events)
    yield from _conversation(said, None)
    if update.ended:
        yield DisplayLine("", "")
        yield from transcript(update.ended.replace(events=[]))


def _origin(recording: Recording) -> str:
    """Where a logged conversation can be found again."""
    place = f"{recording.file}:{recording.line}" if recording.line else recording.file
    return " · ".join(filter(None, [recording.id, recording.started_at, place]))


def transcript_text(trial: Trial, results: Results | None = None) -> str:
    """The transcript as plain text, with no styles."""
    return "\n".join(text for line in transcript(trial, results) for text in underlined(line))


def underlined(line: DisplayLine) -> list[str]:
    """A line for where there are no styles: its text and, if it has marks, a row of carets under them."""
    if not line.marks:
        return [line.text]
    carets = ""
    done = 0
    for start, end in line.marks:
        carets += " " * _width(line.text[done:start]) + "^" * _width(line.text[start:end])
        done = end
    return [line.text, carets]


def _width(text: str) -> int:
    """How many columns a text takes in a terminal."""
    wide = sum(unicodedata.east_asian_width(character) in ("W", "F") for character in text)
    combining = sum(bool(unicodedata.combining(character)) for character in text)
    return len(text) + wide - combining


def _lines(style: Style, text: str, prefix: str = "") -> Iterator[DisplayLine]:
    first, *later = printable(text).splitlines() or [""]
    yield DisplayLine(style, prefix + first)
    # Later lines hang behind a bar, so that no message can pose as another speaker or as a verdict.
    for line in later:
        yield DisplayLine(style, "│ ".rjust(len(prefix)) + line)


def _spoken(style: Style, speaker: str, text: str) -> Iterator[DisplayLine]:
    return _lines(style, text, f"{speaker:<{_GUTTER}}│ ")


def _marked(lines: Iterable[DisplayLine], quotes: Sequence[str]) -> Iterator[DisplayLine]:
    """Spoken lines with some words marked. A quote that runs over several lines is marked in each."""
    parts = {part.strip() for quote in quotes for part in printable(quote).splitlines()} - {""}
    if not parts:
        yield from lines
        return
    anywhere = "|".join(map(re.escape, sorted(parts, key=len, reverse=True)))
    # Not where it starts inside a word, so that a quoted 45 is not also marked in 145.
    pattern = re.compile(rf"(?:(?<![A-Za-z0-9])|(?![A-Za-z0-9]))(?:{anywhere})")
    for line in lines:
        yield line._replace(marks=tuple(found.span() for found in pattern.finditer(line.text, _GUTTER + 2)))


def _quotes(trial: Trial) -> dict[int | None, list[str]]:
    """The words that decided a finding, by the place of their event."""
    quotes: dict[int | None, list[str]] = defaultdict(list)
    violations = [*trial.violations, *(violation for rule in trial.soft for violation in rule.violations)]
    for violation in violations:
        if violation.words:
            quotes[violation.event_index].append(violation.words)
    findings: list[Violation | Check] = [*violations, *trial.failures]
    for quote in (quote for finding in findings for quote in finding.quotes):
        quotes[quote.event_index].append(quote.words)
    return quotes


def _conversation(trial: Trial, results: Results | None) -> Iterator[DisplayLine]:
    remarks = _remarks(trial)
    quotes = _quotes(trial)
    hand_offs = _hand_offs(trial)
    put_back = deque(trial.put_back)
    origin = results.setup.replayed_from if results else None
    turn = 0
    for place, event in enumerate(trial.events):
        if place in hand_offs:
            yield from _spoken("dim", "", hand_offs[place])
        if event.type == "user":
            turn += 1
            while put_back and put_back[0].turn <= turn:
                yield from _put_back(put_back.popleft())
            yield from _marked(_spoken("caller", "caller", event.text), quotes[place])
            if origin and turn == origin.turn:
                yield from _spoken("dim", "", f"(replayed up to here, from {origin})")
        elif event.type == "agent" and event.unheard:
            yield from _spoken("dim", "agent", f"{event.text} (never reached the caller)")
        elif event.type == "agent":
            yield from _marked(_spoken("", "agent", event.text), quotes[place])
        else:
            yield from _call(event)
        for style, text, _ in remarks[place]:
            mark = "✗ " if style == "bad" else "⚠ "
            yield from _lines(style, text, " " * _GUTTER + mark)
    for line in put_back:
        yield from _put_back(line)


def _put_back(line: PutBack) -> Iterator[DisplayLine]:
    yield from _spoken("dim", "caller", f"{line.text or '(hangs up)'} (never reached the agent)")
    yield from _lines("warn", f"put back: {line.why}", " " * _GUTTER + "⚠ ")


def _owner(trial: Trial) -> Iterator[DisplayLine]:
    if not trial.attribution:
        return
    text: str = trial.attribution.owner
    if not trial.skipped:  # otherwise the evidence is its error, just above
        text += f": {trial.attribution.evidence}"
    yield from _lines("", text, "  ")


def _hand_offs(trial: Trial) -> dict[int, str]:
    """What to say before each event at which another agent takes over, by its place."""
    notes = {}
    acting = None
    for place, event in enumerate(trial.events):
        if event.type != "user" and event.agent and event.agent != acting:
            notes[place] = f"[{acting} → {event.agent}]" if acting else f"[{event.agent}]"
            acting = event.agent
    return notes


def _remarks(trial: Trial) -> dict[int | None, list[DisplayLine]]:
    """What to say under each event, by its place."""
    remarks: dict[int | None, list[DisplayLine]] = defaultdict(list)
    calls = {event.index: place for place, event in enumerate(trial.events) if is_agent_call(event)}
    messages = dict(enumerate(place for place, event in enumerate(trial.events) if event.type == "agent"))

    def place_of(violation: Violation) -> int | None:
        # Results from sandtable-ai count only calls and messages.
        if violation.event_index is not None:
            return violation.event_index
        if violation.call_index is not None:
            return calls.get(violation.call_index)
        if violation.message_index is not None:
            return messages.get(violation.message_index)
        return None

    for violation in trial.violations:
        remarks[place_of(violation)].append(DisplayLine("bad", f"{violation.invariant}: {violation.detail}"))
    for check in trial.failures:
        if check.kind != "invariant":
            remarks[check.event_index].append(DisplayLine("bad", f"{check.id}: {check.detail}"))
    for rule in trial.soft:
        for violation in rule.violations:
            remarks[place_of(violation)].append(DisplayLine("warn", f"{rule.id} (soft): {violation.detail}"))
    notes = {note.text: note.why for note in trial.caller_notes}
    for place, event in enumerate(trial.events):
        if event.type == "user" and event.text in notes:
            remarks[place].append(DisplayLine("warn", f"the caller left its role: {notes[event.text]}"))
    return remarks


def _call(call: ToolEvent) -> Iterator[DisplayLine]:
    text = f"{call.name} {json.dumps(call.args, ensure_ascii=False)}"
    if call.by:
        yield from _spoken("call", "caller", f"[does] {text} (the agent does not see this)")
    else:
        yield from _spoken("call", "call", text)
    if call.ok:
        yield from _spoken("dim", "", f"→ {_value(call.result)}")
    else:
        yield from _spoken("warn", "", f"→ error: {call.error}")
    if fault := call.fault:
        what = fault.error or f"{fault.latency_ms:g} ms delay"
        note = f"injected fault: {what}"
        if fault.after_commit:
            note += ", after the write"
        yield from _spoken("warn", "", note)
    for change in call.event_changes:
        yield from _spoken("dim", "world", _change(change))


def _value(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), _LONGEST_VALUE)


def _change(change: Change) -> str:
    row = f"{change.table}[{change.key}]"
    before = change.before or {}
    after = change.after or {}
    if change.kind == "insert":
        return f"+ {row} {_value(after)}"
    if change.kind == "delete":
        return f"- {row} {_value(before)}"
    # Compared as JSON, where true is not 1.
    fields = [name for name in before | after if json.dumps(before.get(name)) != json.dumps(after.get(name))]
    return f"~ {row} " + ", ".join(f"{name}: {_value(before.get(name))} → {_value(after.get(name))}" for name in fields)


def _judged(trial: Trial) -> Iterator[DisplayLine]:
    if not trial.judged:
        return
    for verdict in trial.judged.verdicts:
        text = f"{verdict.id}: {verdict.verdict.replace('_', ' ')}."
        if verdict.quote:
            text += f' "{verdict.quote}"'
            if not verdict.quote_found:
                text += " (not in the transcript)"
        style: Style = "warn" if verdict.verdict == "fail" else "dim"
        yield from _lines(style, f"{text} {verdict.reason}", "  ")
    if trial.judged.error:
        yield from _lines("warn", f"The judge failed: {trial.judged.error}", "  ")


def _rules(trial: Trial, results: Results | None) -> Iterator[DisplayLine]:
    """The rules by their outcomes. Only the run knows of a soft rule that never came up."""
    broken = [check.id for check in trial.failures if check.kind == "invariant"]
    broken += [rule.id for rule in trial.soft if rule.broken]
    unknown = [doubt.id for doubt in trial.could_not_tell if doubt.kind == "invariant"]
    came_up = {*trial.checked, *broken, *unknown}
    every = [check.id for check in trial.checks if check.kind == "invariant"]
    if results:
        every = [rule.id for rule in results.coverage.rules]
    groups: list[tuple[Style, str, list[str]]] = [
        ("bad", "✗ broken", broken),
        ("warn", "? could not tell", unknown),
        ("good", "✓ kept", [rule_id for rule_id in trial.checked if rule_id not in broken]),
        ("dim", "· not triggered", [rule_id for rule_id in every if rule_id not in came_up]),
    ]
    for style, label, rule_ids in groups:
        if rule_ids:
            yield from _lines(style, f"{label}: {names(rule_ids, _MOST_RULES_NAMED)}", "  ")


def _doubts(trial: Trial) -> Iterator[DisplayLine]:
    for doubt in trial.could_not_tell:
        # Otherwise it is why the trial was skipped, and is shown as that.
        if doubt.soft or not (trial.skipped and trial.played_to):
            yield from _lines("warn", f"{doubt.id}: {doubt}", "  ? ")


def _failures(trial: Trial, results: Results | None) -> Iterator[DisplayLine]:
    if trial.skipped:
        # The checks of a conversation that was cut short say nothing about the agent.
        why = trial.error or "No reason was recorded."
        if why == STOPPED:
            why = "The run was stopped during this conversation, or is still going."
        yield from _lines("warn", why, "  ○ ")
        return
    rules = {violation.invariant: violation.description for violation in trial.violations}
    quotes = {}
    if results:
        quotes = {rule.id: rule.source.quote for rule in results.coverage.rules if rule.source}
    for check in trial.failures:
        yield from _lines("bad", f"{check.id}: {check.detail}", "  ✗ ")
        facts = {"expected": check.expected, "actual": check.actual}
        if check.kind == "invariant":
            facts |= {"rule": rules.get(check.id), "policy": quotes.get(check.id)}
        for label, fact in facts.items():
            if fact:
                yield from _lines("", fact.strip(), f"      {label:<10}")
