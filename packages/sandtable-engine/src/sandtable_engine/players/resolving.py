"""Turning what the user named into an agent, a caller or a model, and refusing settings that it would ignore."""

from dataclasses import replace
from typing import Any, NoReturn

from sandtable_engine.models import Model, Role
from sandtable_engine.players.builtin import scripted_caller
from sandtable_engine.players.model_players import model_agent, model_caller
from sandtable_engine.players.player import AgentPlayer, CallerOnly, CallerPlayer, Options, Player
from sandtable_engine.players.python_players import Factory, python_agent, python_caller
from sandtable_engine.players.registry import adapt, forms_of
from sandtable_spec import SandtableError
from sandtable_spec.settings import setting

AgentLike = str | Factory | AgentPlayer | Model | object
"""Any way to give an agent: a name, a class or a factory, a player, a model, or a framework's agent."""
CallerLike = str | Factory | CallerPlayer | Model
"""The same for a caller."""


def resolve_agent(agent: AgentLike, options: Options | None = None) -> AgentPlayer:
    """The player for an agent, however it was given. Needs no credentials and opens no connection."""
    options = replace(options or Options(), role="agent")
    if isinstance(agent, str):
        if agent.strip() == "scripted":
            raise SandtableError(
                '"scripted" alone is a caller. As the agent, name one of the domain\'s: scripted:<name>'
            )
        agent = adapt(agent, options)
    if isinstance(agent, CallerOnly):
        raise SandtableError(f"{agent.name} can only be the caller.\n  {forms_of('agent')}")
    if isinstance(agent, Player):
        player: AgentPlayer = agent
    elif isinstance(agent, Model):
        player = model_agent(agent, options)
    else:
        player = python_agent(agent, timeout=options.timeout)
    _refuse_unused(player, options)
    if options.timeout is not None:
        player = replace(player, timeout=options.timeout)
    if options.agent_version is None:
        return player
    return replace(player, identity={**player.identity, "version": options.agent_version})


def resolve_caller(caller: CallerLike, options: Options | None = None) -> CallerPlayer:
    """The player for a caller, however it was given. Options that are only the agent's are left out."""
    options = replace(_for_role(options, "caller"), effort=None)
    if isinstance(caller, str):
        caller = _adapt_or_scripted(caller, options)
        if isinstance(caller, Player) and not isinstance(caller, CallerOnly) and caller.name != "scripted":
            raise SandtableError(f"{caller.name} can only be the agent.\n  {forms_of('caller')}")
    if isinstance(caller, Player):
        player: CallerPlayer = caller
    elif isinstance(caller, Model):
        player = model_caller(caller)
    else:
        player = python_caller(caller, timeout=options.timeout)
    _refuse_unused(player, options)
    return player


def resolve_model(spec: str, options: Options | None = None, role: Role | None = None) -> Model:
    """The model for the judge or the drafter, as `role` or else `options.role` says. A bare model id means Claude."""
    if role is None:
        role = "drafter" if options and options.role == "drafter" else "judge"
    made = _adapt_or_scripted(spec, _for_role(options, role))
    if isinstance(made, Player):
        raise SandtableError(f"{made.name} is not a model.\n  {forms_of(role)}")
    return made


def model_behind(spec: str, options: Options, role: Role) -> Model | None:
    """The model that would play this role, or None if the spec names a player that is no model."""
    made = _adapt_or_scripted(spec, _for_role(options, role))
    return None if isinstance(made, Player) else made


def _adapt_or_scripted(spec: str, options: Options) -> Model | Player[Any, Any]:
    """With no name after it, "scripted" is the built-in caller and not the adapter for a domain's agents."""
    if spec.strip().lower() == "scripted":
        return scripted_caller()
    return adapt(spec, options)


def _for_role(options: Options | None, role: Role) -> Options:
    options = options or Options()
    return replace(options, role=role, headers=(), agent_version=None, system_prompt=None, without_policy=False)


def _refuse_unused(player: Player[Any, Any], options: Options) -> None:
    """A player shows that it took a setting by recording it, so this holds for other people's adapters too."""

    def refuse(name: str, meant_for: str) -> NoReturn:
        raise SandtableError(f"{name} is for {meant_for}, and would do nothing for {player.name}. Leave it out.")

    if options.effort and "effort" not in player.identity:
        refuse(setting("effort"), "a Claude agent")
    if options.system_prompt is not None and player.system_prompt is None:
        refuse(setting("system_prompt"), "a model agent")
    if options.without_policy and not player.without_policy:
        refuse(setting("without_policy"), "a model agent")
    header_values = {header.partition(":")[2].strip() for header in options.headers}
    if not header_values.issubset(player.secrets):
        refuse(setting("headers"), "an HTTP agent")
    if (options.base_url or options.api_key_env) and not player.models:
        if options.role == "caller":
            refuse(f"{setting('user.base_url')} or {setting('user.api_key_env')}", "a model")
        refuse("base_url or api_key_env", "a model")  # an agent's have no flags: they come from a models file
