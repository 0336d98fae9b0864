"""Checks of tasks against the tools, the world and the personas."""

from collections.abc import Collection

from sandtable_spec.domain.catalog import Catalog, is_the_callers
from sandtable_spec.domain.checks.notation import check_clause, check_prose, check_values
from sandtable_spec.domain.nodes import Node
from sandtable_spec.domain.personas import BUILT_IN_PERSONAS
from sandtable_spec.domain.wording import check_wordings


def check_tasks(root: Node, catalog: Catalog) -> None:
    """Check that what each task names exists, and that its notation is well written."""
    personas = _persona_ids(root["personas"])
    for task in root["tasks"].each():
        task["persona"].must_name("persona", personas)
        for key in ("instructions", "opening", "script"):
            check_prose(task["user"][key])
        for answer in task["user"]["answers"].each():
            _check_answer(answer, catalog)
        check_values(task["given"]["context"])
        for step in task["reference"].each():
            _check_reference_call(step, catalog, is_graded_on=task["expect"]["matches_reference"].value is True)
            check_prose(step["say"])
            check_prose(step["ask"])
        for fault in task["faults"].each():
            _check_fault(fault, catalog)
        for event in task["events"].each():
            _check_event(event, catalog)
        _check_expectations(task, catalog)


def _persona_ids(personas: Node) -> Collection[str] | None:
    """None if they cannot all be read."""
    ids = dict.fromkeys(persona["id"].text or "" for persona in personas.each())
    if "" in ids or not personas.is_readable(list):
        return None
    return [*ids, *BUILT_IN_PERSONAS]


def _check_answer(answer: Node, catalog: Catalog) -> None:
    check_prose(answer["say"])
    actions = [answer["do"]] if isinstance(answer["do"].value, dict) else answer["do"].each()
    for action in actions:
        name = action["tool"] if isinstance(action.value, dict) else action
        tool = catalog.tool(name)
        if tool.name and tool.name not in catalog.caller_tools:
            name.error(f'names "{tool.name}", which is the agent\'s tool.', 'Give the tool "by: caller".')
        check_values(action["args"])
        for arg, value in action["args"].entries().items():
            tool.check_arg(value, arg)
    if not actions and "${result" in (answer["say"].text or ""):
        answer["say"].warn("has ${result}, but the answer calls no tool, so it stays text.", 'Add "do".')


def _check_whose_step(call: Node, tool: str, catalog: Catalog) -> None:
    if tool in catalog.caller_tools and not is_the_callers(call):
        call["tool"].error(f'names "{tool}", which is the caller\'s tool.', 'Add "by: caller" to the step.')
    elif tool and tool not in catalog.caller_tools and is_the_callers(call):
        fix = 'Remove it, or give the tool "by: caller" too.'
        call["by"].error(f'is "caller", but "{tool}" is the agent\'s tool.', fix)


def _check_reference_call(call: Node, catalog: Catalog, *, is_graded_on: bool) -> None:
    """A step that cannot run is for `lint` to report, unless trials are compared with what it leaves."""
    tool = catalog.tool(call["tool"])
    _check_whose_step(call, tool.name, catalog)
    check_values(call["args"])
    # A call that is meant to fail may have a wrong argument on purpose.
    if not call["expect_error"].value:
        for name, argument in call["args"].entries().items():
            tool.check_arg(argument, name, strict=is_graded_on)


def _check_fault(fault: Node, catalog: Catalog) -> None:
    catalog.tool(fault["tool"])
    check_prose(fault["message"], strict=False)
    error = fault["error"]
    if not isinstance(fault.value, dict) or not error.is_readable(str):
        return
    if not error and not fault["latency_ms"] and fault["latency_ms"].is_readable(int):
        fault.error("does nothing.", 'Add "error" (timeout, rate_limit or server_error), "latency_ms", or both.')
    elif not error and fault["after_commit"].value:
        fault["after_commit"].error("needs an error to show after the write.", 'Add "error", or remove it.')
    for key, owner in (("status", "server_error"), ("retry_after", "rate_limit")):
        if fault[key] and error.text != owner:
            fault[key].warn(f"is meant for error: {owner}.", "Change the error, or remove it.")


def _check_event(event: Node, catalog: Catalog) -> None:
    catalog.tool(event["after"]["tool"])
    created = catalog.table(event["create"])
    table = catalog.table(event["update"])
    key = event["key"].text
    for part in ("key", "set", "values"):
        check_values(event[part])
    new_key = event["set"][table.key or ""]
    if new_key and new_key.text != key:
        new_key.error("would change the row's key.", "Remove it. To add a row, write create and values.")
    new_key = event["values"][created.key or ""]
    if new_key.text in created.seed_keys:
        new_key.warn(f'is "{new_key.text}", which "{created.name}" has already.', "Write update, key and set instead.")
    could_appear = table.is_added_to or catalog.has_handlers
    if table.name and key and key not in table.keys and not key.startswith("$") and not could_appear:
        event["key"].warn(f'is "{key}", but "{table.name}" never has such a row.', "Correct the key, or add the row.")


def _check_expectations(task: Node, catalog: Catalog) -> None:
    expect = task["expect"]
    for state in expect["state"].each():
        check_field = catalog.field_check(catalog.table(state["table"]))
        check_values(state["key"])
        state["key"].warn_of_respelled_numbers()
        check_clause(state["where"], check_field)
        check_clause(state["fields"], check_field)
        _warn_of_mixed_forms(state)
    for call in (*expect["called"].each(), *expect["not_called"].each()):
        tool = catalog.tool(call["tool"] if isinstance(call.value, dict) else call)
        check_clause(call["args"], tool.check_condition)
    for name in (*expect["attempted_any"].each(), *expect["not_claimed"].each()):
        catalog.tool(name)
    _check_replies(expect)
    for function in expect["python"].each():
        catalog.handlers.check_python_check(function)
    for name in expect["only_changes"].each():
        catalog.table(name)
    if expect["matches_reference"].value is True and not task["reference"] and task["reference"].is_readable(list):
        fix = 'Add the calls that a right agent makes under "reference", or "reference: []" if nothing should change.'
        expect["matches_reference"].error("is set, but the task has no reference.", fix)


def _warn_of_mixed_forms(state: Node) -> None:
    """`StateExpectation` reads each of these as its warning says."""
    if state["key"] and state["count"].value == 0:
        for conditions in filter(None, (state["where"], state["fields"])):
            conditions.warn('is not used, since with "count: 0" the row must not exist.', "Remove one of the two.")
    elif state["key"] and state["where"]:
        state["where"].warn('stands beside a "key", so it is checked on that row.', 'Write it under "fields".')
    elif state["fields"] and not state["key"]:
        fix = 'Add the key of the row, or write "where" for any row.'
        state["fields"].warn('has no "key" beside it, so it is checked as "where" is.', fix)


def _check_replies(expect: Node) -> None:
    check_wordings(expect["reply_includes"], strict=False)
    check_wordings(expect["reply_excludes"])
    required = {phrase.text.casefold() for phrase in expect["reply_includes"].each() if phrase.text}
    for phrase in expect["reply_excludes"].each():
        if phrase.text and phrase.text.casefold() in required:
            phrase.error("is also under reply_includes, so no agent could pass.", "Remove one of the two.")
