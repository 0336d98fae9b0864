"""A person at the terminal, as the caller."""

import json
import sys

from sandtable_engine.errors import FatalError
from sandtable_engine.players import CallerOnly, CallerPlayer, Options, OwnThread
from sandtable_engine.trial import STOP, CallerBrief
from sandtable_spec.text import printable

_HANG_UP = "/stop"
_USE = "/do"


def human(name: str, options: Options) -> CallerPlayer:
    """A caller whose lines are typed at the terminal."""
    return CallerOnly("human", _Human, one_at_a_time=True, takes_history=True)


class _Human:
    def __init__(self, brief: CallerBrief) -> None:
        self._has_spoken = bool(brief.history)
        _show(f"\nYou are the caller.\n\n{brief.instructions.strip()}\n\n")
        if brief.opening and not brief.history:
            _show(f"You might open with: {brief.opening}\n")
        _show(f"Type a line and press Enter. To hang up, end a line with {_HANG_UP}, or press Ctrl-D.\n\n")
        self._tools = brief.tools
        if brief.tools:
            _show("To use one of your tools, type its line, with any arguments as JSON. The agent sees none of it.\n")
            for spec in brief.tools.specs:
                arguments = dict.fromkeys(spec["input_schema"]["properties"], "…")
                example = f" {json.dumps(arguments, ensure_ascii=False)}" if arguments else ""
                _show(f"  {_USE} {spec['name']}{example}  {spec['description']}\n")
            _show("\n")
        for heard, said in brief.history:
            if heard:
                _show(f"Agent: {heard}\n")
            _show(f"You: {said}\n")

    async def speak(self, heard: str | None) -> str:
        if heard:
            _show(f"Agent: {heard}\n")
        keyboard = OwnThread("human caller")
        try:
            line = await keyboard.run(_next_line)
            while self._tools and line and line.split()[0] == _USE:
                name, _, arguments = line.removeprefix(_USE).strip().partition(" ")
                result = await self._tools.acall(name, arguments)
                _show(f"→ {result.text}\n")
                line = await keyboard.run(_next_line)
        finally:
            keyboard.retire()
        if line is None and not self._has_spoken:
            # Grading a call that nobody made would blame the agent for it.
            raise FatalError("the input ended before you said anything.")
        self._has_spoken = True
        if line is None:
            return STOP
        if line.endswith(_HANG_UP):
            return line.removesuffix(_HANG_UP) + STOP
        return line


def _next_line() -> str | None:
    # Unbuffered: a thread left waiting in sys.stdin holds its lock, and Python then aborts as it exits.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        while True:
            _show("You: ")
            typed = keyboard.readline()
            if not typed:
                _show("\n")
                return None
            if line := typed.decode(sys.stdin.encoding, errors="replace").strip():
                return line


def _show(text: str) -> None:
    print(printable(text), end="", file=sys.stderr, flush=True)
