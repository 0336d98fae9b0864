"""Checks of the notation inside values: references, clauses and the clock."""

from collections.abc import Callable
from datetime import datetime

from sandtable_spec.domain.nodes import Node
from sandtable_spec.language import compile_clause, compile_template, mentions_clock
from sandtable_spec.language.clauses import BARE_COMPARISONS, CONNECTIVES
from sandtable_spec.language.clock import PLACEHOLDER, compile_moment
from sandtable_spec.language.references import Params

ANY_CLOCK = datetime(2000, 1, 1)


def check_template(node: Node, params: Params | None) -> None:
    """Check data in which references such as `$order_id` are filled in."""
    for text in node.texts():
        with text.reporting_notation():
            compile_template(text.value, params)
            _note_clock_use(text, params)


def _note_clock_use(node: Node, params: Params | None) -> None:
    # Filling it in is the sure test, because a param named `today` wins over the clock.
    if mentions_clock(node.value):
        fill = compile_template(node.value, params)
        if fill({}, None) != fill({}, ANY_CLOCK):
            node.findings.clock_uses.append(node)


def check_clause(clause: Node, check_field: Callable[[Node, str], None], params: Params | None = None) -> None:
    """Check each condition of a clause, and pass the field that it tests to `check_field`."""
    for field, condition in clause.entries().items():
        if _joins_clauses(field, condition):
            for branch in condition.each():
                check_clause(branch, check_field, params)
            continue
        with condition.reporting_notation():
            compile_clause({field: condition.value}, params)
            _note_clock_use(condition, params)
        if not field.startswith("$"):
            check_field(condition, field)
            _check_bare_comparison(condition)
            for inner, part in condition["$contains"].entries().items():
                if not inner.startswith("$"):
                    check_field(part, f"{field}.0.{inner}")


def _check_bare_comparison(condition: Node) -> None:
    """`limit` is written with `lte`, so it is easy to leave the `$` out of a clause. An API may take such an object."""
    keys = list(condition.entries())
    if keys and BARE_COMPARISONS.issuperset(keys):
        fix = f'To compare, write "${keys[0]}". If you do mean that object, put it under "$eq".'
        condition.warn(f'has "{keys[0]}" with no $, so it matches only an object with that key.', fix)


def _joins_clauses(field: str, condition: Node) -> bool:
    """Whether it is a well-formed `$not`, `$and` or `$or`."""
    if field == "$not":
        return isinstance(condition.value, dict)
    if field not in CONNECTIVES or not isinstance(condition.value, list) or not condition.value:
        return False
    return all(isinstance(branch, dict) for branch in condition.value)


def check_values(node: Node, *, strict: bool = True) -> None:
    """Check data in which a whole string such as `$today+2d` is a value. `strict` is as for `check_prose`."""
    if not mentions_clock(node.value):
        return
    for text in node.texts():
        with text.reporting_notation(strict=strict):
            if text.value.startswith("$") and compile_moment(text.value[1:]):
                text.findings.clock_uses.append(text)
            elif mentions_clock(text.value):
                text.warn("has ${...}, which is not filled in here.", "Make the whole value $today+2d or $now-90m.")


def check_prose(node: Node, *, strict: bool = True) -> None:
    """Check text, or a list of texts, in which `${today+2d}` is filled in.

    Without `strict` a bad offset is only a warning. That is for text in which it could let no wrong agent pass.
    """
    for text in node.texts():
        for placeholder in PLACEHOLDER.finditer(text.value):
            spot = text.child(placeholder.start(), None)  # in a Markdown file, the position gives the line
            with spot.reporting_notation(strict=strict):
                if compile_moment(placeholder[1]):
                    text.findings.clock_uses.append(spot)
        if "{" not in text.value and mentions_clock(text.value):
            text.warn("is not filled in from the clock.", "Inside text, write it with braces: ${today+2d}.")


def warn_of_missing_clock(root: Node) -> None:
    """Warn, once, if `$today` or `$now` is used where there is no clock to fill it in."""
    if root["clock"]:
        return
    tasks = root["tasks"].each()
    unclocked = {task.path: task for task in tasks if not task["clock"]}
    if tasks and not unclocked:
        return
    for use in root.findings.clock_uses:
        is_in_task = use.path[0] == "tasks"
        if is_in_task and use.path[:2] not in unclocked:
            continue
        if len(unclocked) == len(tasks):
            reason = "there is no clock"
        else:
            task = unclocked.get(use.path[:2]) or next(iter(unclocked.values()))
            reason = f'task "{task["id"].text}" has no clock'
        fix = 'Give the domain a clock, such as "clock: 2027-03-08T09:00" or "clock: now".'
        use.warn(f"uses $today or $now, but {reason}, so these stay text.", fix)
        return
