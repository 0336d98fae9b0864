"""Turning what the user named into an agent, a caller or a model, and refusing flags that it would ignore."""

from dataclasses import replace
from typing import Any

from sandtable_engine.models import Model, Role
from sandtable_engine.players.builtin import scripted_caller
from sandtable_engine.players.hosting import AgentFactory, python_agent
from sandtable_engine.players.model_players import model_agent, model_caller
from sandtable_engine.players.options import Options
from sandtable_engine.players.player import AgentPlayer, CallerPlayer, Player
from sandtable_engine.players.registry import adapt, forms_of
from sandtable_engine.trial import Caller, CallerBrief
from sandtable_spec import SandtableError


class CallerOnly(Player[CallerBrief, Caller]):
    """What an adapter returns for a caller. Any other `Player` from an adapter is taken for an agent."""


def resolve_agent(agent: str | AgentFactory | AgentPlayer | Model, options: Options | None = None) -> AgentPlayer:
    """From a spec, a class or a factory. Needs no credentials and opens no connection."""
    options = replace(options or Options(), role="agent")
    if isinstance(agent, str) and agent.strip() == "scripted":
        raise SandtableError('"scripted" alone is a caller. As the agent, name one of the domain\'s: scripted:<name>')
    made = adapt(agent, options) if isinstance(agent, str) else agent
    if isinstance(made, CallerOnly):
        raise SandtableError(f"{made.name} can only be the caller.\n  {forms_of('agent')}")
    if isinstance(made, Player):
        player: AgentPlayer = made
    elif isinstance(made, Model):
        player = model_agent(made, options)
    else:
        player = python_agent(made, timeout=options.timeout)
    _refuse_unused(player, options)
    if options.agent_version is None:
        return player
    return replace(player, identity={**player.identity, "version": options.agent_version})


def resolve_caller(caller: str | CallerPlayer | Model, options: Options | None = None) -> CallerPlayer:
    """It may be given the agent's options: those that are the agent's alone are left out."""
    options = replace(_for_role(options, "caller"), effort=None)
    made: Model | Player[Any, Any]
    if isinstance(caller, str):
        made = scripted_caller() if caller.strip().lower() == "scripted" else adapt(caller, options)
        if isinstance(made, Player) and not isinstance(made, CallerOnly) and made.name != "scripted":
            raise SandtableError(f"{made.name} can only be the agent.\n  {forms_of('caller')}")
    else:
        made = caller
    player = made if isinstance(made, Player) else model_caller(made)
    _refuse_unused(player, options)
    return player


def resolve_model(spec: str, options: Options | None = None, role: Role | None = None) -> Model:
    """The judge or the drafter, as `role` or else `options.role` says. A bare model id means Claude."""
    options = _for_role(options, role or ("drafter" if options and options.role == "drafter" else "judge"))
    made = scripted_caller() if spec.strip().lower() == "scripted" else adapt(spec, options)
    if isinstance(made, Player):
        raise SandtableError(f"{made.name} is not a model.\n  {forms_of(options.role)}")
    return made


def _for_role(options: Options | None, role: Role) -> Options:
    options = options or Options()
    return replace(options, role=role, headers=(), agent_version=None, system_prompt=None, without_policy=False)


def _refuse_unused(player: Player[Any, Any], options: Options) -> None:
    """A player shows that it took a flag by recording it, so this holds for other people's adapters too."""
    header_values = {header.partition(":")[2].strip() for header in options.headers}
    endpoint_flags = "--user-base-url or --user-api-key-env" if options.role == "caller" else "base_url or api_key_env"
    for unused, flag, taker in [
        (options.effort and "effort" not in player.identity, "--effort", "a Claude agent"),
        (options.system_prompt is not None and player.system_prompt is None, "--system-prompt", "a model agent"),
        (options.without_policy and not player.without_policy, "--without-policy", "a model agent"),
        (not header_values.issubset(player.secrets), "--header", "an HTTP agent"),
        ((options.base_url or options.api_key_env) and not player.models, endpoint_flags, "a model"),
    ]:
        if unused:
            raise SandtableError(f"{flag} is for {taker}, and would do nothing for {player.name}. Leave it out.")
