"""Reading a text file within a size limit, and writing a file atomically."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from sandtable_spec.errors import InputError, Problem, SandtableError
from sandtable_spec.limits import MAX_FILE_BYTES
from sandtable_spec.start_folder import fixed
from sandtable_spec.surrogates import encode_escaping_surrogates

AnyPath: TypeAlias = str | os.PathLike[str]


def refusal(file: AnyPath, line: int | None, message: str, fix: str | None = None) -> InputError:
    """The error for a file that has one problem."""
    return InputError([Problem(str(file), line, message, fix)])


def format_of(path: AnyPath) -> str:
    """The suffix that says what a file holds: `.json` for `Rows.JSON.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def read_text(path: AnyPath, *, limit: int = MAX_FILE_BYTES) -> str:
    """A UTF-8 file's text, with every line ending as a newline. A name that ends in `.gz` is unpacked."""
    content = _read_bytes(Path(path), limit)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise refusal(path, line, "this file is not UTF-8 text.", "Save it with the encoding UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_bytes(path: Path, limit: int) -> bytearray:
    content = bytearray()
    try:
        with gzip.open(fixed(path)) if path.suffix.lower() == ".gz" else fixed(path).open("rb") as file:
            while len(content) <= limit and (chunk := file.read(2**20)):
                content += chunk
    except FileNotFoundError:
        raise refusal(path, None, "there is no such file.", "Check the path.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise refusal(path, None, f"this is not a whole gzip file: {error}.", "Pack or fetch it again.") from None
    except (OSError, ValueError) as error:
        raise refusal(path, None, f"this file cannot be read: {_reason(error)}.") from None
    if len(content) > limit:
        raise refusal(path, None, f"this file holds more than the limit of {limit / 2**20:g} MiB.", "Split it up.")
    return content


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


@contextmanager
def atomic_write(path: AnyPath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once it is whole and on disk. Missing folders are made."""
    given = fixed(path)
    target = Path(os.path.realpath(given))  # through a link, not over it
    temporary = target.parent / f".{target.name[:100]}.{os.urandom(4).hex()}.tmp"
    try:
        if given.exists() and not given.is_file():
            # A device or a pipe, such as /dev/stdout, must not be replaced. A folder fails here with its reason.
            with given.open("wb") as file:
                yield file
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise SandtableError(f"Cannot write {path}: {_reason(error)}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(path: AnyPath, text: str) -> None:
    """Write UTF-8 atomically. A lone surrogate, which a model can produce, is written as its `\\udXXX` escape."""
    with atomic_write(path) as file:
        file.write(encode_escaping_surrogates(text))
