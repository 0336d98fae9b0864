"""Proving that an agent and a caller work, with a few tiny model calls, before a run is paid for."""

from sandtable_adapters.doctor.sides import diagnose

__all__ = ["diagnose"]
