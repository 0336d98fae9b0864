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

BASELINE = "noop"


@dataclass(frozen=True)
class Entry:
    row: BoardRow
    """With its names and no figures. It has an error if there is no plan."""
    plan: Plan | None = None


def board_folder(domain: Domain) -> Path:
    is_plain = re.fullmatch(r"\w([\w .-]{0,58}\w)?", domain.name)
    return Path("leaderboard", domain.name if is_plain else slug(domain.name) or "domain")


def read_models(path: Path) -> ModelsFile:
    """Raises InputError with every problem in the file, such as a label that has no folder of its own."""
    file = load_file(path, ModelsFile)
    owners = {BASELINE: "the noop row, which every board has,"}
    clashes = {}
    for place, entry in enumerate(file.models):
        if entry.is_noop:
            continue
        if not (folder := slug(entry.label)):
            clashes[place] = f'the label "{entry.label}" has no letter or digit to name its folder by.'
        elif b"?" in folder.encode(sys.getfilesystemencoding(), "replace"):
            clashes[place] = f'this locale cannot name a folder "{folder}". With PYTHONUTF8=1 it can.'
        elif folder in owners:
            clashes[place] = f'{owners[folder]} and "{entry.label}" would share the folder {folder}.'
        owners.setdefault(folder, f'the labels "{entry.label}"')
    if clashes:
        document, fix = read_document(path), "Give it another label. Only its first 60 letters and digits count."
        raise InputError(document.problem(("models", place, "label"), clash, fix) for place, clash in clashes.items())
    return file


def enter(
    domain: Domain, models: Sequence[ModelEntry], user: str, settings: RunConfig, options: Options
) -> list[Entry]:
    """The entries, less any `noop`, and then the baseline. The endpoint and key in `options` are the caller's."""

    def plan_for(agent: Player[Any, Any]) -> Plan:
        # A caller each, because a run that ends closes its caller's connections.
        return Plan(domain, agent, resolve_caller(user, options), settings)

    baseline = BoardRow(label=BASELINE, agent=BASELINE, folder=BASELINE, baseline=True)
    floor = Entry(baseline, plan_for(resolve_agent(BASELINE)))
    entries = []
    for entry in (model for model in models if not model.is_noop):
        own = replace(options, effort=entry.effort, base_url=entry.base_url, api_key_env=entry.api_key_env)
        without_secrets = redact(re.sub(r"(?<=://).*@|\?.*", "", entry.agent))
        row = BoardRow(label=entry.label, agent=without_secrets, effort=entry.effort, folder=slug(entry.label))
        try:
            agent = resolve_agent(entry.agent, own)
        except SandtableError as error:
            entries.append(Entry(row.replace(error=redact(str(error)))))
        else:
            row = row.replace(agent=agent.name, effort=agent.identity.get("effort"))
            entries.append(Entry(row, plan_for(agent)))
    for plan in (entry.plan for entry in (floor, *entries) if entry.plan):
        _require_region(plan.caller, plan.agent)
    return [*entries, floor]


def _require_region(*players: Player[Any, Any]) -> None:
    for player in players:
        named = player.name.startswith(("bedrock:", "litellm:bedrock"))
        if (named or player.identity.get("provider") == "bedrock") and "region" not in player.identity:
            raise SandtableError(
                f"{player.name} runs on Bedrock, and there is no AWS region. Nothing was run.\n"
                "  Give --region, set AWS_REGION, or put a region in the AWS profile."
            )


def record_of(plan: Plan) -> RunRecord:
    either = {**plan.caller.identity, **plan.agent.identity}
    effort = plan.agent.identity.get("effort")
    return RunRecord(agent=plan.agent.name, effort=effort, provider=either.get("provider"), region=either.get("region"))


def lane_of(plan: Plan) -> str:
    """Plans in one lane take turns: together they would share a rate limit, and spoil each other's latency."""
    agent = plan.agent
    if plan.caller.one_at_a_time or not (agent.models or "endpoint" in agent.identity):
        return "this process"
    host = re.match(r"litellm:[^/]*|[^:]*", agent.name)
    return agent.identity.get("endpoint") or agent.identity.get("region") or (host[0] if host else agent.name)
