"""Naming a setting in a message the way that its reader gave it: as a keyword in Python, or as a flag.

The spelling is chosen when the message is made, and not when it is shown, because messages are also wrapped in other
messages and stored in results. So call `setting` where the message is made, and never at import.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_irregular_flags: ContextVar[Mapping[str, str] | None] = ContextVar("irregular_flags", default=None)


def setting(name: str, value: str | float | bool | None = None) -> str:
    """A setting's name for use in a message, with the value to give it if there is one.

    | Call                          | In Python          | On the command line |
    |-------------------------------|--------------------|---------------------|
    | `setting("max_cost")`         | `max_cost`         | --max-cost          |
    | `setting("user", "scripted")` | `user="scripted"`  | --user scripted     |
    | `setting("resume", False)`    | `resume=False`     | --no-resume         |
    | `setting("user.base_url")`    | `base_url`         | --user-base-url     |
    """
    irregular = _irregular_flags.get()
    if irregular is None:
        return _as_keyword(name, value)
    return _as_flag(name, value, irregular)


@contextmanager
def settings_as_flags(irregular: Mapping[str, str] | None) -> Iterator[None]:
    """A context in which `setting` names flags, or keywords if given None. Asyncio tasks started in it inherit that.

    `irregular` has each flag that is not just its setting's name with hyphens, by that name.
    """
    token = _irregular_flags.set(irregular)
    try:
        yield
    finally:
        _irregular_flags.reset(token)


def current_flags() -> Mapping[str, str] | None:
    """What to give `settings_as_flags` in another process, for its messages to be spelled like this one's."""
    return _irregular_flags.get()


def _as_keyword(name: str, value: str | float | bool | None) -> str:
    keyword = name.rpartition(".")[2]
    if value is None:
        return f"`{keyword}`"
    if isinstance(value, str):
        return f'`{keyword}="{value}"`'
    if isinstance(value, bool):
        return f"`{keyword}={value}`"
    return f"`{keyword}={value:g}`"


def _as_flag(name: str, value: str | float | bool | None, irregular: Mapping[str, str]) -> str:
    words = name.replace(".", "-").replace("_", "-")
    if value is False:
        return f"--no-{words}"
    flag = irregular.get(name, f"--{words}")
    if value is None or value is True:
        return flag
    if isinstance(value, str):
        return f"{flag} {value}"
    return f"{flag} {value:g}"
