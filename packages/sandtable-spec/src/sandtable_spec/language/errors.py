"""The two ways in which a piece of notation fails: when it is compiled, and when it is used."""

from sandtable_spec.errors import SandtableError


class NotationError(SandtableError):
    """A reference, clock value, clause, pattern or expression is badly written. Loading a domain reports these."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        if self.fix:
            return f"{self.message} {self.fix}"
        return self.message


class EvaluationError(SandtableError):
    """A pattern ran out of time or an expression has no value. This is neither a yes nor a no."""
