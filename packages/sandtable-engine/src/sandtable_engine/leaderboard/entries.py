"""From a models file to a plan for each row. Nothing here needs credentials or writes a file."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sandtable_engine.players import Options, Player, resolve_agent, resolve_caller
from sandtable_engine.redaction import redact
from sandtable_engine.runs import Plan, RunConfig, slug
from sandtable_spec import InputError, SandtableError
from sandtable_spec.boards import BoardRow, ModelEntry, ModelsFile, RunRecord
from sandtable_spec.domain import Domain
from sandtable_spec.files import load_file, read_document
from sandtable_spec.settings import setting

BASELINE = "noop"


@dataclass(frozen=True)
class Entry:
    """One agent on a board: its row, and the plan that would fill it."""

    row: BoardRow
    """With its names and no figures. It has an error if there is no plan."""
    plan: Plan | None = None


def board_folder(domain: Domain) -> Path:
    """The folder for a board that was given none."""
    if re.fullmatch(r"\w([\w .-]{0,58}\w)?", domain.name):
        return Path("leaderboard", domain.name)
    return Path("leaderboard", slug(domain.name) or "domain")


def read_models(path: Path) -> ModelsFile:
    """Read a models file. Raises InputError with every problem in it, such as two labels that share a folder."""
    file = load_file(path, ModelsFile)
    owners = {BASELINE: "the noop row, which every board has,"}
    clashes = {}
    for place, entry in enumerate(file.models):
        if entry.is_noop:
            continue
        folder = slug(entry.label)
        if not folder:
            clashes[place] = f'the label "{entry.label}" has no letter or digit to name its folder by.'
        elif b"?" in folder.encode(sys.getfilesystemencoding(), "replace"):
            clashes[place] = f'this locale cannot name a folder "{folder}". With PYTHONUTF8=1 it can.'
        elif folder in owners:
            clashes[place] = f'{owners[folder]} and "{entry.label}" would share the folder {folder}.'
        owners.setdefault(folder, f'the labels "{entry.label}"')
    if clashes:
        document = read_document(path)
        fix = "Give it another label. Only its first 60 letters and digits count."
        raise InputError(document.problem(("models", place, "label"), clash, fix) for place, clash in clashes.items())
    return file


def plan_entries(
    domain: Domain, models: Sequence[ModelEntry], user: str, settings: RunConfig, options: Options
) -> list[Entry]:
    """An entry for each model, and last the noop baseline, which every board has once.

    The endpoint and the key in `options` are the caller's.
    """

    def plan_for(agent: Player[Any, Any]) -> Plan:
        # A caller each, because a run that ends closes its caller's connections.
        return Plan(domain, agent, resolve_caller(user, options), settings)

    baseline_row = BoardRow(label=BASELINE, agent=BASELINE, folder=BASELINE, baseline=True)
    baseline = Entry(baseline_row, plan_for(resolve_agent(BASELINE)))
    entries = []
    for entry in models:
        if entry.is_noop:
            continue
        own = replace(
            options,
            effort=entry.effort,
            base_url=entry.base_url,
            api_key_env=entry.api_key_env,
            agent_version=entry.version,
        )
        without_secrets = redact(re.sub(r"(?<=://)(?:[^?]*@)?([^/?]*).*", r"\1", entry.agent))
        row = BoardRow(label=entry.label, agent=without_secrets, effort=entry.effort, folder=slug(entry.label))
        try:
            agent = resolve_agent(entry.agent, own)
        except SandtableError as error:
            entries.append(Entry(row.replace(error=redact(str(error)))))
        else:
            row = row.replace(agent=agent.name, effort=agent.identity.get("effort"))
            entries.append(Entry(row, plan_for(agent)))
    for planned in (baseline, *entries):
        if planned.plan:
            _require_region(planned.plan.caller)
            _require_region(planned.plan.agent)
    return [*entries, baseline]


def _require_region(player: Player[Any, Any]) -> None:
    on_bedrock = player.name.startswith(("bedrock:", "litellm:bedrock")) or player.identity.get("provider") == "bedrock"
    if on_bedrock and "region" not in player.identity:
        raise SandtableError(
            f"{player.name} runs on Bedrock, and there is no AWS region. Nothing was run.\n"
            f"  Give {setting('region')}, set AWS_REGION, or put a region in the AWS profile."
        )


def record_of(plan: Plan) -> RunRecord:
    """What `run.json` says of how a plan's trials are made."""
    either = {**plan.caller.identity, **plan.agent.identity}
    effort = plan.agent.identity.get("effort")
    return RunRecord(agent=plan.agent.name, effort=effort, provider=either.get("provider"), region=either.get("region"))


def queue_of(plan: Plan) -> str:
    """The name of the queue that a plan waits in.

    Plans in one queue take turns: together they would share a rate limit, and spoil each other's latency.
    """
    agent = plan.agent
    is_remote = agent.models or "endpoint" in agent.identity
    if plan.caller.one_at_a_time or not is_remote:
        return "this process"
    if place := agent.identity.get("endpoint") or agent.identity.get("region"):
        return place
    if agent.name.startswith("litellm:"):
        return agent.name.partition("/")[0]
    return agent.name.partition(":")[0]
