"""The flags that say where models are reached, which every command that calls one takes."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from typer import Option

if TYPE_CHECKING:
    from sandtable_engine.players import Options


class ProviderOptions(NamedTuple):
    provider: Annotated[
        Literal["anthropic", "bedrock"],
        Option(envvar="SANDTABLE_PROVIDER", case_sensitive=False, help="Where Claude is reached."),
    ] = "anthropic"
    region: Annotated[str | None, Option(help="AWS region; else AWS_REGION, AWS_DEFAULT_REGION, the profile's.")] = None
    aws_profile: Annotated[str | None, Option(help="AWS profile for Bedrock.")] = None
    openai_base_url: Annotated[str | None, Option(help="An OpenAI-compatible endpoint for openai:.")] = None

    def options(self, **more: Any) -> "Options":
        from sandtable_engine.players import Options

        return Options(**self._asdict(), **more)

    def as_flags(self) -> list[str]:
        """For a command that is printed, so without a URL's password."""
        from sandtable_engine.models import public_url

        shown = self._replace(openai_base_url=self.openai_base_url and public_url(self.openai_base_url))
        given = {f"--{name.replace('_', '-')}": value for name, value in shown._asdict().items() if value}
        return [word for pair in given.items() for word in pair]


def takes_reach(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's keyword-only `reach` parameter into a flag for each field. typer has no groups of flags."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        reach = ProviderOptions(*map(given.pop, ProviderOptions._fields))
        command(reach=reach, **given)

    flags = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(ProviderOptions).parameters.values()]
    own = inspect.signature(command).parameters.values()
    parameters = [parameter for each in own for parameter in (flags if each.name == "reach" else [each])]
    # typer reads a command's flags from these two.
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags
