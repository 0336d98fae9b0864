"""`for_each`: a task for each combination of a template's values."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sandtable_spec.domain.nodes import Node
from sandtable_spec.domain.suite.choices import PERSONA, Choice, read_choices
from sandtable_spec.domain.suite.placeholders import CLOCK_NAMES, Filler
from sandtable_spec.files.document import DataPath
from sandtable_spec.files.shape_errors import show
from sandtable_spec.language import NotationError
from sandtable_spec.limits import MAX_TEMPLATE_CHARACTERS, MAX_TEMPLATE_TASKS


class Variant(NamedTuple):
    """One task that a template makes."""

    data: dict[str, Any]
    values: str
    """Its values in words: `amount = 10, persona = "rushed"`."""
    mistakes: list[tuple[DataPath, NotationError]]


class Templates:
    """Makes the variants of a domain's templates, within the limits on them all."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._tasks = 0
        self._characters = 0

    def variants(self, written: Node, whole: dict[str, Any]) -> Iterator[Variant]:
        """The tasks that a template makes. `whole` is the template with its defaults."""
        template = {key: value for key, value in whole.items() if key != "for_each"}
        choices = self._choices(written, whole)
        if not choices or not self._has_room(written, template, math.prod(map(len, choices.values()))):
            return
        for combination in itertools.product(*choices.values()):
            yield _variant(template, written["id"].text or "", dict(zip(choices, combination, strict=True)))

    def _choices(self, written: Node, whole: dict[str, Any]) -> dict[str, list[Choice]]:
        for_each = written["for_each"]
        if not written["id"].text:
            written.error('needs "id".', "Add one. The id of each of its tasks starts with it.")
            return {}
        if not for_each.entries():
            for_each.error("must give a name to each list of values.", "Write for_each: { amount: [10, 20] }.")
        clock = whole.get("clock")
        if not isinstance(clock, str) or "$" in clock:
            clock = self._root["clock"].text
        choices = {}
        for name, source in for_each.entries().items():
            if name in CLOCK_NAMES or not name.isidentifier():
                source.error("cannot be used as a name.", 'Use letters, digits and "_", and neither today nor now.')
                return {}
            choices[name] = read_choices(source, self._root, clock)
        return choices

    def _has_room(self, written: Node, template: dict[str, Any], count: int) -> bool:
        characters = count * len(str(template))
        if self._tasks + count > MAX_TEMPLATE_TASKS:
            limit = f"{MAX_TEMPLATE_TASKS:,} tasks"
        elif self._characters + characters > MAX_TEMPLATE_CHARACTERS:
            limit = f"{MAX_TEMPLATE_CHARACTERS:,} characters"
        else:
            self._tasks += count
            self._characters += characters
            return True
        message = f"makes {count:,} tasks, which takes the domain's templates past their limit of {limit}."
        written["for_each"].error(message, 'Use fewer values, or pick rows with "where".')
        return False


def _variant(template: dict[str, Any], template_id: str, chosen: dict[str, Choice]) -> Variant:
    mistakes: list[tuple[DataPath, NotationError]] = []
    values = {name: choice.value for name, choice in chosen.items()}
    data = Filler(values, lambda path, error: mistakes.append((path, error))).fill(template)
    if "$" not in template_id:
        data["id"] = "-".join([template_id, *(choice.label for choice in chosen.values())])
    if PERSONA in chosen and "$" not in str(template.get(PERSONA)):
        data[PERSONA] = chosen[PERSONA].name
    data["variant_of"] = data.get("variant_of") or template_id
    in_words = ", ".join(f"{name} = {show(choice.name)}" for name, choice in chosen.items())
    return Variant(data, in_words, mistakes)
