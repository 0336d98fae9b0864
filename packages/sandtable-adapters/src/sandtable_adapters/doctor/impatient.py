"""A model that is not waited for as a run would wait, since someone is watching."""

from collections.abc import Mapping, Sequence

from sandtable_adapters.models.failures import Rejection, causes
from sandtable_engine.errors import PlayError
from sandtable_engine.models import Model, Reply, Request, TransientError
from sandtable_spec.settings import setting

_TRIES = 3
_LONGEST_WAIT = 5


class Busy(PlayError):
    """A rate limit, an outage or a timeout. It says nothing of whether the set-up is right."""


def is_refusal(error: BaseException) -> bool:
    """Whether the error is the endpoint's own answer, so that something is there."""
    return any(isinstance(cause, Rejection) and cause.status >= 400 for cause in causes(error))


class ImpatientModel:
    """A model on which `ask` gives up after a few quick tries."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._failures = 0
        self.name = model.name
        self.spec = model.spec
        self.endpoint = model.endpoint
        self.identity: Mapping[str, str] = model.identity

    @property
    def secrets(self) -> Sequence[str]:
        return self._model.secrets

    async def check(self) -> None:
        await self._model.check()

    async def aclose(self) -> None:
        await self._model.aclose()

    async def complete(self, request: Request) -> Reply:
        try:
            reply = await self._model.complete(request)
        except TransientError as error:
            self._failures += 1
            is_slow = error.kind == "timeout" or (error.retry_after or 0) > _LONGEST_WAIT
            if self._failures < _TRIES and not is_slow:
                raise
            self._failures = 0
            raise _final(error) from error
        self._failures = 0
        return reply


def _final(error: TransientError) -> PlayError:
    """The error as one that `ask` does not retry."""
    if error.kind == "timeout":
        return Busy(f"{error}\n  If the model is only slow, raise {setting('timeout')}.")
    if error.kind == "limited" or (error.kind == "unavailable" and is_refusal(error)):
        return Busy(f"{error}\n  The provider is busy or down. Try again later.")
    return PlayError(str(error))
