"""Trials held compressed, so that a run of 50,000 fits in the memory that 2,000 objects would take."""

import os
import re
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, SupportsBytes, overload

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema, from_json

from sandtable_spec.results.trial import Outcome, Trial

_TEXT_FIELD = re.compile(rb'"text":\s*("[^"\\]*(?:\\.[^"\\]*)*")')


class PackedTrial(NamedTuple):
    """A trial's compressed JSON, with what is needed of it most often."""

    number: int
    outcome: Outcome
    compressed: SupportsBytes

    @classmethod
    def of(cls, trial: Trial) -> "PackedTrial":
        return cls(trial.trial, trial.outcome, zlib.compress(trial.__pydantic_serializer__.to_json(trial), 1))

    @classmethod
    def from_json(cls, line: bytes) -> "PackedTrial":
        trial = Trial.model_validate_json(line)
        return cls(trial.trial, trial.outcome, zlib.compress(line, 1))

    def json(self) -> bytes:
        return zlib.decompress(bytes(self.compressed))

    def texts(self) -> Iterator[str]:
        """Every string named "text", which includes all that was said. Tool results, often large, are not parsed."""
        return (from_json(found[1]) for found in _TEXT_FIELD.finditer(self.json()))

    def unpack(self) -> Trial:
        return Trial.model_validate_json(self.json())


class TrialSpool:
    """A temporary file that holds packed trials, for a run that may be too large for memory even when packed."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=16 * 2**20)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def pack(self, trial: Trial) -> PackedTrial:
        packed = PackedTrial.of(trial)
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            size = self._file.write(bytes(packed.compressed))
        return packed._replace(compressed=_Spooled(self, start, size))

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


@dataclass(slots=True)
class _Spooled:
    spool: TrialSpool
    start: int
    size: int

    def __bytes__(self) -> bytes:
        return self.spool.read(self.start, self.size)

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        """A file cannot be pickled or copied, so a copy holds the bytes themselves."""
        return bytes, (bytes(self),)


class Trials(Sequence[Trial]):
    """A task's trials, in order. Each access parses one afresh, so loop over them as seldom as you can."""

    def __init__(self, trials: Iterable[Trial | PackedTrial] = ()) -> None:
        self.packed = [trial if isinstance(trial, PackedTrial) else PackedTrial.of(trial) for trial in trials]

    @property
    def outcomes(self) -> list[Outcome]:
        """How each trial ended, without parsing any."""
        return [trial.outcome for trial in self.packed]

    def __len__(self) -> int:
        return len(self.packed)

    def __iter__(self) -> Iterator[Trial]:
        return (trial.unpack() for trial in self.packed)

    @overload
    def __getitem__(self, index: int) -> Trial: ...
    @overload
    def __getitem__(self, index: slice) -> "Trials": ...
    def __getitem__(self, index: int | slice) -> "Trial | Trials":
        if isinstance(index, slice):
            return Trials(self.packed[index])
        return self.packed[index].unpack()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Trials({self.outcomes})"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        trial = handler.generate_schema(Trial)
        # Packing item by item keeps one parsed trial alive at a time while a file is read.
        packed = core_schema.no_info_wrap_validator_function(_pack_item, trial)
        each_packed = core_schema.list_schema(packed)
        from_list = core_schema.no_info_after_validator_function(cls, each_packed)
        return core_schema.json_or_python_schema(
            json_schema=from_list,
            python_schema=core_schema.no_info_wrap_validator_function(_keep_trials, from_list),
            serialization=core_schema.plain_serializer_function_ser_schema(
                list, return_schema=core_schema.list_schema(trial)
            ),
        )


def _pack_item(item: Any, validate: Callable[[Any], Trial]) -> PackedTrial:
    if isinstance(item, PackedTrial):
        return item
    return PackedTrial.of(validate(item))


def _keep_trials(value: Any, validate: Callable[[Any], Trials]) -> Trials:
    if isinstance(value, Trials):
        return value
    return validate(value)
