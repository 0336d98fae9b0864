"""Playing a run's trials on a Dask cluster."""

from sandtable_adapters.cluster.executor import DaskExecutor
from sandtable_adapters.cluster.job import Side

__all__ = ["DaskExecutor", "Side"]
