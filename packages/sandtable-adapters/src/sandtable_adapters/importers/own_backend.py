"""Drafting a domain whose tools are the user's own code."""

import os
import re
from pathlib import Path

from sandtable_adapters.backends.worker.importing import module_name
from sandtable_adapters.importers.names import slug
from sandtable_adapters.importers.new_domain import NewDomain, draft_header, draft_text, drafted_domain
from sandtable_engine.own_code import own_sources
from sandtable_engine.trial import CompiledDomain
from sandtable_spec import InputError, SandtableError
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import Noted

_VARIABLE_READ = re.compile(r"""(?:environ(?:\.get|\.setdefault)?|getenv)\s*[(\[]\s*["'](\w+)["']""")
_NAMES_A_DATABASE = re.compile(r"(^|_)(DB|DATABASE|DSN|SQLITE|POSTGRES|PG)(_(URL|URI|PATH|FILE|DSN))?$", re.IGNORECASE)
_SEED_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SIDE_EFFECTS = "These tools run for real. Replace any that sends e-mail or moves money: give it ops under `tools:`."


def domain_from_backend(reference: str, file: Path) -> NewDomain:
    """A domain for `file` with the tools that `module:name` names. Their code is imported, and no tool is called.

    Its database is filled in if the code reads one variable that sounds like a database's.
    """
    module = module_name(reference)
    variables = _database_variables(module)
    seed = _seed_here()
    backend = Noted({"tools": reference}, [_SIDE_EFFECTS])
    advice = [_SIDE_EFFECTS]
    if variables:
        # Even with no seed: without this key, a run would work on the user's real database.
        path = Path(os.path.relpath(seed or "seed.db", file.parent)).as_posix()
        note = f"Each trial gets a copy of the seed, and finds it in ${variables[0]}. Check both."
        backend["database"] = Noted({"seed": path, "env": variables[0]}, [note])
        if seed is None:
            advice.append(f"Set backend.database.seed in {file} to a SQLite file or a postgresql:// URL.")
    else:
        advice.append(
            f'No database was found, so trials share any that the tools use. Add "database" or "state" to {file}.'
        )
        backend.notes.append("Add `database: {seed, env}` or `state`, so that each trial has its own records.")

    package = module.partition(".")[0]
    data = {**draft_header(slug(package), package), "backend": backend}
    del data["clock"]  # the tools see the real time
    try:
        domain = parse_domain(data, file.parent)
        if seed or not variables:
            compiled = CompiledDomain(domain)
            compiled.close()
            domain = compiled.domain
    except InputError as error:
        raise SandtableError(f"{reference}: {error.problems[0].message}") from None
    new_domain = drafted_domain(reference, domain, draft_text(data, reference, []), file, [])
    new_domain.advice = advice
    return new_domain


def _database_variables(module: str) -> list[str]:
    """The variables with such a name that the module reads, or the user's modules that it imports."""
    path = Path(*module.split("."))
    sources = own_sources(*(file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()))
    read = (name for source in sources.values() for name in _VARIABLE_READ.findall(source.decode(errors="replace")))
    return sorted({name for name in read if _NAMES_A_DATABASE.search(name)})


def _seed_here() -> Path | None:
    """The SQLite file in the current folder, if there is only one, or only one with "seed" in its name."""
    files = [path for path in Path().iterdir() if path.suffix.lower() in _SEED_SUFFIXES and path.is_file()]
    files = [path for path in files if "seed" in path.stem.lower()] or files
    if len(files) == 1:
        return files[0]
    return None
