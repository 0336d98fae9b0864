"""From a spec such as `openai:gpt-6-luna` to the adapter that understands it."""

import re
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sandtable_engine.loading import users_traceback
from sandtable_engine.models import Model
from sandtable_engine.players.player import Options, Player
from sandtable_engine.plugins import installed_plugins
from sandtable_engine.redaction import redact
from sandtable_spec import SandtableError
from sandtable_spec.installation import install_advice
from sandtable_spec.suggestions import nearest

GROUP = "sandtable.adapters"
Adapter = Callable[[str, Options], Model | Player[Any, Any]]

_URL = re.compile(r"https?://", re.IGNORECASE)
_PYTHON_FILE = re.compile(r".+\.py(:\w+)?", re.IGNORECASE)
_PYTHON_MODULE = re.compile(r"([^\W\d]\w*)(\.\w+)*:[^\W\d]\w*")
_FROM_ADAPTERS = ("bedrock", "claude", "http", "human", "litellm", "openai", "python", "scripted")
_MODELS = "claude[:model], bedrock:<id>, openai:<model>, litellm:<model>"
_FORMS = {
    "agent": f"{_MODELS}, a URL, path/agent.py[:Name], package.module:Name, scripted:<name>, noop or reference",
    "caller": f"{_MODELS}, scripted or human",
}
_BARE = ("noop", "reference", "human")


def adapt(spec: str, options: Options) -> Model | Player[Any, Any]:
    """The model or player that a spec names, as its adapter makes it for `options.role`."""
    installed = {entry.name: entry for entry in installed_plugins(GROUP)}
    prefix, name = _split(spec.strip(), options, installed)
    if prefix not in installed:
        raise SandtableError(_unknown_adapter(prefix, name, options, installed))
    if name and prefix in _BARE:
        raise SandtableError(f'"{prefix}" takes nothing after it, so "{spec}" names no {options.role}.')
    try:
        adapter: Adapter = installed[prefix].load()
    except Exception as error:
        where = installed[prefix].value
        raise SandtableError(f'The "{prefix}" adapter ({where}) failed to load:\n{users_traceback(error)}') from None
    made = adapter(name, options)
    if not isinstance(made, Player | Model):
        raise SandtableError(f'The "{prefix}" adapter made a {type(made).__name__}: neither a Model nor a Player.')
    return made


def forms_of(role: str) -> str:
    """A sentence that lists the ways to name someone for this role."""
    forms = _FORMS.get(role, f"a Claude model id, {_MODELS}")
    return f"The {role} can be {forms}."


def _split(spec: str, options: Options, installed: dict[str, EntryPoint]) -> tuple[str, str]:
    """The adapter's prefix, which a spec may leave implied, and the name to give that adapter."""
    prefix, colon, name = spec.partition(":")
    if _URL.match(spec):
        return "http", spec
    for spelling in (prefix, prefix.lower()):
        if spelling in installed or spelling in _FROM_ADAPTERS:
            return spelling, name.strip()
    if options.role in ("agent", "caller"):
        if _PYTHON_FILE.fullmatch(spec) or _names_a_module(spec, options.domain_folder):
            return "python", spec
    else:
        # A Bedrock id has a colon of its own: anthropic.claude-…-v1:0.
        is_model_id = not colon or "." in prefix or prefix == "arn"
        if spec and is_model_id:
            return "claude", spec
    return prefix, name


def _names_a_module(spec: str, domain_folder: Path | None) -> bool:
    """Tells `shop:Agent` from a mistyped prefix, without importing anything."""
    found = _PYTHON_MODULE.fullmatch(spec)
    if not found:
        return False
    top, dotted = found.groups()
    folders = [str(folder) for folder in (Path.cwd(), domain_folder) if folder]
    if dotted or top in sys.modules or PathFinder.find_spec(top, folders):
        return True
    return find_spec(top) is not None


def _unknown_adapter(prefix: str, name: str, options: Options, installed: dict[str, EntryPoint]) -> str:
    if prefix in _FROM_ADAPTERS:
        advice = install_advice("./packages/sandtable-adapters", where=", from a clone of its repository")
        return f'The "{prefix}" adapter is in sandtable-adapters, which is not installed.\n  {advice}'
    spec = f"{prefix}:{name}" if name else prefix
    headline = f'Unknown {options.role} "{_without_secrets(spec)}".'
    if meant := _probably_meant(spec, prefix, name, installed):
        headline += f' Did you mean "{_without_secrets(meant)}"?'
    lines = [headline, forms_of(options.role)]
    if others := sorted(installed.keys() - {*_FROM_ADAPTERS, *_BARE}):
        lines.append(f"Also installed: {', '.join(others)}.")
    return "\n  ".join(lines)


def _probably_meant(spec: str, prefix: str, name: str, installed: dict[str, EntryPoint]) -> str | None:
    if prefix == "anthropic" or prefix.startswith("claude-"):
        return f"claude:{name or prefix}"
    if prefix.startswith("gpt-"):
        return f"openai:{spec}"
    candidates = set(installed)
    if name:
        candidates -= set(_BARE)
    if close := nearest(prefix, candidates):
        return close + spec.removeprefix(prefix)
    return None


def _without_secrets(spec: str) -> str:
    """Whatever follows an unknown prefix may be a URL with a password or a key in it."""
    return redact(spec.partition("?")[0])
