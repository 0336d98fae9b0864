"""The three files of a domain that is drafted from a voice agent."""

import re
from pathlib import Path
from typing import Any

from sandtable_adapters.importers.names import slug
from sandtable_adapters.importers.new_domain import POLICY_PLACEHOLDER, SCHEMA_LINE, NewDomain, draft_header, draft_text
from sandtable_adapters.importers.voice.agent import VoiceAgent
from sandtable_adapters.importers.voice.answers import add_answers
from sandtable_adapters.importers.voice.export import Export
from sandtable_adapters.importers.voice.literal import loadable
from sandtable_adapters.importers.voice.tasks import UNCHECKED_TAG, TaskDrafter
from sandtable_adapters.importers.voice.tools import Toolbox
from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import Noted, list_lines
from sandtable_spec.limits import MAX_YAML_BYTES
from sandtable_spec.text import names, plural

_POLICY_FILE = "policy.md"
_TASKS_FILE = "tasks.yaml"
_VARIABLE = re.compile(r"\{\{[^{}]{1,100}\}\}")


def draft_domain(agent: VoiceAgent, export: Export, file: Path) -> NewDomain:
    """The agent as a domain for `file`. Raises InputError if it has no tool that can be imported."""
    toolbox = Toolbox(agent.tools, export)
    left_out = list(dict.fromkeys(export.left_out))
    if not toolbox.drafts:
        fix = "\n  ".join(["Export its tools too, into the same folder.", *(f"Left out: {part}" for part in left_out)])
        raise export.refusal("the agent has no tool that can be imported.", fix)
    drafter = TaskDrafter(toolbox)
    for test in agent.tests:
        drafter.add(test)
    for tool in toolbox.drafts:
        if "ops" not in tool:
            add_answers(tool, list(drafter.uses[tool["name"]].values()), toolbox.tables)
    tasks = drafter.tasks()
    policy = _policy(agent)

    data: dict[str, Any] = {**draft_header(slug(agent.name), loadable(agent.name) or "this agent")}
    del data["clock"]
    data["policy"] = f"./{_POLICY_FILE}"
    data["world"] = Noted({"tables": Noted(toolbox.tables)})
    data["tools"] = toolbox.drafts
    data["tasks"] = f"./{_TASKS_FILE}"
    try:
        parse_domain(data | {"policy": policy, "tasks": tasks}, file.parent)
    except InputError as error:
        raise export.refusal(error.problems[0].message, "Correct that part of the export, or remove it.") from None

    main_text = draft_text(data, export.source.resolve().name, left_out).removeprefix(SCHEMA_LINE + "\n")
    tasks_text = "\n".join(list_lines(tasks)) or "[]"
    contents = {
        file.with_name(_POLICY_FILE): policy.encode(),
        file.with_name(_TASKS_FILE): f"{tasks_text}\n".encode(),
        file: main_text.encode(),
    }
    if max(map(len, contents.values())) > MAX_YAML_BYTES:
        raise export.refusal(f"the domain would be over the limit of {MAX_YAML_BYTES >> 20} MiB.", "Split the tests.")
    criteria = plural(sum(len(task.get("judged", ())) for task in tasks), "judged criterion", "judged criteria")
    counts = f"{plural(len(toolbox.drafts), 'tool')}, {plural(len(tasks), 'task')}, {criteria}"
    new_domain = NewDomain(file, contents, f"{export.source}: {counts} in {file.parent}", left_out)
    new_domain.advice = [*dict.fromkeys(export.warnings), *_advice(policy, tasks)]
    return new_domain


def _policy(agent: VoiceAgent) -> str:
    parts = [prompt.strip() for prompt in agent.prompts if prompt.strip()] or [POLICY_PLACEHOLDER]
    if agent.opening is None:
        parts.append("You speak first, in your own words.")
    elif agent.opening:
        parts.append(f"Your opening line is: {agent.opening.strip()}")
    else:
        parts.append("The caller speaks first.")
    policy: str = loadable("\n\n".join(parts) + "\n")
    return policy.replace("\0", "")


def _advice(policy: str, tasks: list[Noted]) -> list[str]:
    advice = []
    if policy.startswith(POLICY_PLACEHOLDER):
        advice.append(f"The agent has no prompt, so write {_POLICY_FILE}.")
    if variables := list(dict.fromkeys(_VARIABLE.findall(policy))):
        advice.append(f"The policy has {names(variables)}, which nothing fills in. The agent sees given.context.")
    if not tasks:
        advice.append(f"The export has no test, so write a task in {_TASKS_FILE} before you run the domain.")
    if unchecked := [task["id"] for task in tasks if "tags" in task]:
        advice.append(
            f'These tasks check nothing yet, so any agent passes them. They have the tag "{UNCHECKED_TAG}": '
            + names(unchecked)
        )
    # A task's notes are many, and `review` lists them. Those on what was lost are for the user to see now.
    advice += [f"{task['id']}: {note}" for task in tasks for note in task.notes if _is_a_loss(note)]
    return advice


def _is_a_loss(note: str) -> bool:
    return "left out" in note or "cannot pass" in note
