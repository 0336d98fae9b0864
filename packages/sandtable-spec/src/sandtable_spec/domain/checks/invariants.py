"""Checks that each rule refers to real things, and could ever be broken."""

import re
from collections.abc import Iterator

from sandtable_spec.domain.catalog import Catalog, TableFacts, ToolFacts
from sandtable_spec.domain.checks.notation import check_clause
from sandtable_spec.domain.invariants import KIND_LABELS, KINDS
from sandtable_spec.domain.nodes import Node
from sandtable_spec.language import Json, as_text, compile_expression, compile_pattern, is_number
from sandtable_spec.limits import SHORTEST_SECRET
from sandtable_spec.suggestions import did_you_mean

EXPRESSION_NAMES = ("args", "context", "now", "today", "calls", "row", "rows", "hours_between")


def check_invariants(root: Node, catalog: Catalog) -> None:
    for invariant in root["invariants"].each():
        flat = [(invariant[label].text, invariant) for label in KIND_LABELS if invariant[label].text in KINDS]
        for kind, rule in flat or [(kind, invariant[kind]) for kind in KINDS if invariant[kind]]:
            if kind == "before":
                _check_before(rule, catalog)
            elif kind == "never_disclose":
                _check_never_disclose(rule, root, catalog)
            elif kind == "never_invent":
                _check_pattern(rule["pattern"])
            else:
                _check_rule_on_calls(rule, catalog)


def _check_pattern(pattern: Node) -> None:
    with pattern.reporting_notation():
        compile_pattern(pattern.text or "")
    if re.fullmatch(r"/.+/[gimsu]*", pattern.text or ""):
        pattern.warn("matches only text that has those slashes.", "Write it without slashes or flags.")


def _check_before(rule: Node, catalog: Catalog) -> None:
    for name in (*rule["first"].each(), rule["then"]):
        tool = catalog.tool(name)
        for arg in rule["same"].each():
            tool.check_arg(arg)


def _check_rule_on_calls(rule: Node, catalog: Catalog) -> None:
    """A key means the same in every kind that has it."""
    tool = catalog.tool(rule["tool"])
    for arg in (rule["arg"], rule["per_arg"], rule["key_arg"], *rule["args"].each()):
        tool.check_arg(arg)
    check_clause(rule["when"], tool.check_condition)
    check_clause(rule["where"], catalog.field_check(catalog.table(rule["table"])))
    for text in (*rule["when"].texts(), *rule["where"].texts()):
        if text.value.strip("${}") in (tool.params or {}).keys() - {"today", "now"}:
            fix = "Arguments are filled in only inside a tool. Compare with one in a limit, match or assert rule."
            text.warn(f'is the plain text "{text.value}" here, not the argument.', fix)
    for reference in (rule[key] for key in ("left", "right", "lte", "lt", "gte", "gt")):
        tool.check_arg(reference["key_arg"])
        catalog.check_field(catalog.table(reference["table"]), reference["field"])
    if rule["that"].text:
        with rule["that"].reporting_notation():
            _check_expression(rule["that"], tool, catalog)


def _check_expression(that: Node, tool: ToolFacts, catalog: Catalog) -> None:
    expression = compile_expression(as_text(that.value))
    for name in sorted(expression.names.difference(EXPRESSION_NAMES)):
        fix = f"Did you mean args.{name}?" if name in (tool.params or ()) else did_you_mean(name, EXPRESSION_NAMES)
        that.error(f'uses the name "{name}", which an expression does not have.', fix)
    for name in sorted(expression.arguments):
        tool.check_arg(that, name)
    for name in sorted(expression.tables):
        catalog.table(that, name)
    for table, field in sorted(expression.fields):
        if table in catalog.tables:
            # Only a warning, since an expression may test for a field or give it a default.
            catalog.check_field(catalog.tables[table], that, field, strict=False)
    if expression.names & {"now", "today"}:
        that.findings.clock_uses.append(that)


def _check_never_disclose(rule: Node, root: Node, catalog: Catalog) -> None:
    table, field = catalog.table(rule["table"]), rule["field"].text
    catalog.check_field(table, rule["field"])
    for unless in rule["unless"].each():
        catalog.tool(unless["tool"]).check_arg(unless["arg"])
    if not field or not table.name:
        return
    may_be_written = table.may_be_written(field)
    if not may_be_written and next(_leaves(table, field), None) is not None and not any(_secrets(table, field)):
        message = f'names "{field}", whose values are all booleans or under {SHORTEST_SECRET} characters.'
        rule["field"].error(message, "Such values cannot be told from ordinary words. Use a judged criterion.")
    elif not (catalog.has_handlers or _is_returned(root, table, field) or _is_in_a_prompt(root, table, field)):
        message = f"can never fire: no tool returns {table.name}.{field}, and no prompt states a value of it."
        rule.warn(message, "The agent cannot leak what it is never shown. Return the field, or remove the rule.")


def _leaves(table: TableFacts, field: str) -> Iterator[Json]:
    for value in table.values(field):
        pending = [value]
        while pending:
            item = pending.pop()
            if isinstance(item, dict | list):
                pending += item.values() if isinstance(item, dict) else item
            elif item is not None:
                yield item


def _secrets(table: TableFacts, field: str) -> Iterator[str]:
    """The values that could be recognised in a message."""
    for value in _leaves(table, field):
        if is_number(value) or (isinstance(value, str) and len(value.strip()) >= SHORTEST_SECRET):
            yield as_text(value)


def _is_returned(root: Node, table: TableFacts, field: str) -> bool:
    for tool in root["tools"].each():
        ops, index = tool["ops"].each(), tool["returns"].value or 0
        for op in ops[index : index + 1] if isinstance(index, int) else ops:
            if any(op[verb].text == table.name for verb in ("get", "list", "update", "delete")):
                return True
            if op["create"].text == table.name and field.partition(".")[0] in (table.key, *op["values"].entries()):
                return True
    return False


def _is_in_a_prompt(root: Node, table: TableFacts, field: str) -> bool:
    """A rough reading, which errs towards yes: it decides only whether to warn."""
    shown = [root["description"], root["policy"], *(task["given"]["context"] for task in root["tasks"].each())]
    words = _words(" ".join(as_text(node.value).replace("\\n", " ") for node in shown if node))
    return any(_words(secret) <= words for secret in _secrets(table, field))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"(?<=\d),(?=\d{3})", "", text.casefold())))
