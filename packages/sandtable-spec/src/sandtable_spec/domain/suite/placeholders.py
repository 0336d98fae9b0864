"""`$name` and `${name.field}` in a template."""

import re
from collections.abc import Callable, Mapping

from sandtable_spec.files.document import DataPath
from sandtable_spec.language import MISSING, Json, NotationError, as_text, mentions_clock
from sandtable_spec.language.clock import PLACEHOLDER
from sandtable_spec.language.values import read_path
from sandtable_spec.suggestions import did_you_mean

CLOCK_NAMES = ("today", "now")
_NAME = re.compile(r"[^\W\d]\w*(?:\.[\w-]+(?: [\w-]+)*)*")
_BARE_NAME = re.compile(r"\$([^\W\d]\w*(?:\.[\w-]+)*)")


class Filler:
    """Puts one variant's values into a template."""

    def __init__(self, values: Mapping[str, Json], report: Callable[[DataPath, NotationError], None]) -> None:
        self._values = values
        self._report = report

    def fill(self, value: Json, path: DataPath = ()) -> Json:
        """A copy with the values in it. What cannot be filled in is reported."""
        if isinstance(value, dict):
            return {self._key(key, path): self.fill(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item, (*path, position)) for position, item in enumerate(value)]
        if not isinstance(value, str) or "$" not in value:
            return value
        try:
            return self._text(value)
        except NotationError as error:
            self._report(path, error)
            return value

    def _key(self, key: str, path: DataPath) -> str:
        """Only the form with braces counts in a key, where `$gt` is an operator."""
        if "${" not in key:
            return key
        return as_text(self.fill(key, (*path, key)))

    def _text(self, text: str) -> Json:
        whole = _BARE_NAME.fullmatch(text) or PLACEHOLDER.fullmatch(text)
        if whole and (value := self._look_up(whole[1])) is not MISSING:
            return value
        for bare in _BARE_NAME.finditer(text):
            if bare[1].partition(".")[0] in self._values:
                raise NotationError(f'"{bare[0]}" is among other text.', f"Write ${{{bare[1]}}}.")
        return PLACEHOLDER.sub(self._in_words, text)

    def _in_words(self, placeholder: re.Match[str]) -> str:
        value = self._look_up(placeholder[1])
        if value is MISSING:
            return placeholder[0]
        if isinstance(value, list):
            return ", ".join(map(_as_words, value))
        return _as_words(value)

    def _look_up(self, name: str) -> Json:
        """The value of a name, or MISSING for what is not a template's to fill in."""
        name = name.strip()
        head, *steps = name.split(".")
        if head in CLOCK_NAMES or not _NAME.fullmatch(name):
            return MISSING
        if head not in self._values:
            if head == "result":
                return MISSING  # the scripted caller fills it in, from what its tool returned
            raise NotationError(f'"{head}" is not a name under for_each.', did_you_mean(head, self._values))
        holder = self._values[head]
        value = read_path(holder, steps)
        if value is MISSING:
            fix = f"Write ${{{head}}} for the value itself."
            if isinstance(holder, dict):
                fix = did_you_mean(steps[0], holder) or fix
            raise NotationError(f'this {head} has no "{".".join(steps)}".', fix)
        return value


def _as_words(value: Json) -> str:
    # A row's `$today+2d` needs braces to be read among other text.
    if isinstance(value, str) and value.startswith("$") and "{" not in value and mentions_clock(value):
        return f"${{{value[1:]}}}"
    return as_text(value)
