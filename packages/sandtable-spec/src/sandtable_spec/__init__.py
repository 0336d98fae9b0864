"""What sandtable's files mean: domains, results and their JSON Schemas."""

from typing import TYPE_CHECKING

from sandtable_spec.errors import InputError, Problem, SandtableError

if TYPE_CHECKING:
    from sandtable_spec.domain import load_domain
else:

    def __getattr__(name: str) -> object:
        # Every command imports this package for its errors, and most of the cost of the rest is pydantic's.
        if name == "load_domain":
            from sandtable_spec.domain import load_domain

            return load_domain
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__version__ = "0.2.0"
__all__ = ["InputError", "Problem", "SandtableError", "__version__", "load_domain"]
