"""What sandtable's files mean: domains, results and their JSON Schemas."""

from sandtable_spec.errors import InputError, Problem, SandtableError

__version__ = "0.1.0"
__all__ = ["InputError", "Problem", "SandtableError", "__version__"]
