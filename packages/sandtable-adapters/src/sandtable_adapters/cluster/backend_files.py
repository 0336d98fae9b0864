"""Taking a domain's back end to a worker."""

from pathlib import Path

from sandtable_engine.own_code import own_sources
from sandtable_engine.trial import CompiledDomain
from sandtable_spec.domain import Domain

_SEED = "sandtable-seed.db"


def backend_files(compiled: CompiledDomain) -> dict[str, bytes]:
    """The back end's modules and its SQLite seed, by their place in the domain's folder on a worker."""
    domain = compiled.domain
    if compiled.backend is None or domain.backend is None:
        return {}
    files = {}
    for path in own_sources(*compiled.backend.opened().files):
        if root := next((root for root in (domain.folder, Path.cwd()) if path.is_relative_to(root)), None):
            files[path.relative_to(root).as_posix()] = path.read_bytes()
    if seed := domain.backend.database and domain.backend.database.file_in(domain.folder):
        for suffix in ("", "-wal"):
            if Path(f"{seed}{suffix}").exists():
                files[_SEED + suffix] = Path(f"{seed}{suffix}").read_bytes()
    return files


def on_worker(domain: Domain, folder: Path) -> Domain:
    """The domain with its files in `folder`, where they have been unpacked.

    A back end may read data files, which are never sent. So it stays where it is, if the worker has it there too.
    """
    backend = domain.backend
    if backend is None:
        return domain.in_folder(folder)
    modules = [path.relative_to(folder) for path in folder.rglob("*.py")]
    if modules and all(_is_same(folder / module, domain.folder / module) for module in modules):
        return domain
    if backend.database and (folder / _SEED).exists():
        scheme = backend.database.url_scheme
        database = backend.database.model_copy(update={"seed": f"{scheme}:///{_SEED}" if scheme else _SEED})
        domain = domain.model_copy(update={"backend": backend.model_copy(update={"database": database})})
    return domain.in_folder(folder)


def _is_same(file: Path, other: Path) -> bool:
    return other.is_file() and file.read_bytes() == other.read_bytes()
