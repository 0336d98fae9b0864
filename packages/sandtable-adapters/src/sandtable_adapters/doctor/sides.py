"""Finding out who plays each side, and checking those that are not models."""

from dataclasses import replace
from typing import Any, Literal

from sandtable_adapters.doctor.checklist import Checklist
from sandtable_adapters.doctor.model_checks import ModelChecks
from sandtable_engine.players import Options, Player, ToolSpecs, model_behind, resolve_agent, resolve_caller
from sandtable_engine.trial import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.diagnosis import Diagnosis, SideDiagnosis
from sandtable_spec.domain import Domain
from sandtable_spec.prices import Prices
from sandtable_spec.settings import setting

MODEL_TIMEOUT = 60


async def diagnose(
    agent: str,
    caller: str,
    agent_options: Options,
    caller_options: Options,
    *,
    prices: Prices,
    domain: Domain | None = None,
) -> Diagnosis:
    """Check an agent and a caller, each named as for a run. With a domain, the agent is also checked with its tools."""
    tools = _tools_of(domain) if domain else None
    # One after the other, since a small local server may take only one request at a time.
    sides = [
        await _diagnose_side("agent", agent, agent_options, prices, tools),
        await _diagnose_side("caller", caller, replace(caller_options, effort=None), prices, None),
    ]
    has_failed = any(check.status == "failed" for side in sides for check in side.checks)
    return Diagnosis(ok=not has_failed and not any(side.was_busy for side in sides), sides=sides)


def _tools_of(domain: Domain) -> ToolSpecs:
    compiled = CompiledDomain(domain)
    try:
        return compiled.tool_specs
    finally:
        compiled.close()


async def _diagnose_side(
    role: Literal["agent", "caller"], spec: str, options: Options, prices: Prices, tools: ToolSpecs | None
) -> SideDiagnosis:
    try:
        player = resolve_agent(spec, options) if role == "agent" else resolve_caller(spec, options)
    except SandtableError as error:
        checks = Checklist(list)
        lacks_domain = spec.startswith("scripted:") and options.domain_folder is None
        fix = f"Name the domain that has this agent, with {setting('domain')}." if lacks_domain else ""
        checks.add_error("set-up", "failed", error, fix)
        # What was typed is not repeated, since it may be a URL with a key in it.
        return SideDiagnosis(role=role, name="", checks=list(checks.made.values()))
    if player.models:
        model_options = replace(options, timeout=options.timeout or MODEL_TIMEOUT)
        if model := model_behind(spec, model_options, role):
            return await ModelChecks(model, role, prices, tools).run()
    checks = Checklist(lambda: player.secrets)
    try:
        await _check_player(player, role, tools, checks)
    finally:
        await player.close()
    return SideDiagnosis(role=role, name=player.name, checks=list(checks.made.values()))


async def _check_player(player: Player[Any, Any], role: str, tools: ToolSpecs | None, checks: Checklist) -> None:
    """Check someone whose model, if there is one, is not ours to call."""
    try:
        await player.check()
    except SandtableError as error:
        checks.add_error("set-up", "failed", error)
        return
    if player.is_script or player.name == "human":
        checks.add("set-up", "passed", "It needs no model and no key.")
        return
    if "endpoint" in player.identity:
        checks.add("set-up", "passed", "It takes a connection.")
    else:
        checks.add("set-up", "passed", "It loads.")
    if tools is not None:
        await _check_own_tools(player, tools, checks)
    checks.add(
        "conversation",
        "not checked",
        f"This {role} was sent no message, so nothing is known of its own model or key.",
        f"To try it, run one task, which {setting('tasks')} chooses.",
    )


async def _check_own_tools(player: Player[Any, Any], tools: ToolSpecs, checks: Checklist) -> None:
    """Only a fault gets a line. Most agents have no tools of their own, and for them nothing was compared."""
    try:
        warnings = await player.review(tools)
    except SandtableError as error:
        checks.add_error("domain's tools", "failed", error)
        return
    if warnings:
        checks.add("domain's tools", "warning", "\n".join(warnings))
