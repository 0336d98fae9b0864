"""Building a domain from τ-bench's airline files."""

from sandtable_adapters.taubench.importer import Imported, import_tau_bench

__all__ = ["Imported", "import_tau_bench"]
