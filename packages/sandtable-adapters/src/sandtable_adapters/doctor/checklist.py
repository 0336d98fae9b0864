"""The checks of one side, as they are made."""

from collections.abc import Callable, Sequence

from sandtable_engine.redaction import redact
from sandtable_spec import SandtableError
from sandtable_spec.diagnosis import SetupCheck, Status
from sandtable_spec.text import shorten


class Checklist:
    """The outcomes so far. All text passes through here, so that no secret gets into a diagnosis.

    `secrets` is asked each time, because a provider's library may find a key only when it first sends a request.
    """

    def __init__(self, secrets: Callable[[], Sequence[str]]) -> None:
        self._secrets = secrets
        self.made: dict[str, SetupCheck] = {}

    def add(self, name: str, status: Status, detail: str, fix: str = "") -> None:
        secrets = self._secrets()
        self.made[name] = SetupCheck(name=name, status=status, detail=redact(detail, secrets), fix=redact(fix, secrets))

    def add_error(self, name: str, status: Status, error: SandtableError, fix: str = "") -> None:
        """Add an error as an outcome. Its indented lines are its own fix, which wins over the one that is given."""
        cause, _, own_fix = str(error).partition("\n  ")
        if "\n" in cause:  # a traceback, whose indented lines are no fix
            self.add(name, status, str(error), fix)
        else:
            self.add(name, status, cause, own_fix.replace("\n  ", "\n") or fix)

    def quote(self, text: str) -> str:
        """The start of what a model said. Secrets are struck out before it is cut, or half of one could be left."""
        return f'"{shorten(" ".join(redact(text, self._secrets()).split()), 100)}"'
