"""`sandtable import`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sandtable_cli.output.console import notice, say
from sandtable_spec import SandtableError


def command(
    source: Annotated[
        Literal["vapi", "retell", "elevenlabs", "tau-bench"],
        Argument(metavar="SOURCE", case_sensitive=False, help="vapi, retell, elevenlabs or tau-bench."),
    ],
    path: Annotated[
        Path, Argument(metavar="PATH", help="The export: a JSON file or a folder of them. For τ-bench, its results.")
    ],
    out: Annotated[Path, Option("-o", "--out", help="The domain's folder.")] = Path("sandtable"),
    agent: Annotated[
        str | None, Option("--agent", metavar="NAME", help="The agent's name or id, if the export has several.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace an existing domain with a platform's export.")] = False,
    data: Annotated[
        Path | None, Option("--data", help="τ-bench's folder with flights, reservations and users, .json or .json.gz.")
    ] = None,
) -> None:
    """Build a domain from a voice platform's export, or from τ-bench's files.

    Example: sandtable import vapi export/ -o sandtable
    """
    if source == "tau-bench":
        if data is None:
            raise SandtableError("Give the folder of τ-bench's airline data with --data.")
        if agent or force:
            raise SandtableError("--agent and --force are for a voice platform's export.")
        _import_tau_bench(path, data, out)
    elif data:
        raise SandtableError("--data is for tau-bench. Put all of a platform's export in one folder.")
    else:
        _import_voice_export(source, path, out, agent, force)


def _import_voice_export(platform: str, path: Path, out: Path, agent: str | None, force: bool) -> None:
    from sandtable_adapters.importers import domain_file, domain_from_voice_export
    from sandtable_cli.locate import refuse_overwriting
    from sandtable_cli.output.init import print_new_domain

    new_domain = domain_from_voice_export(platform, path, domain_file(out), agent)
    refuse_overwriting(reversed(new_domain.contents), force=force)
    new_domain.write()
    print_new_domain("✓", new_domain)
    say(f"Next: sandtable review {shlex.quote(str(out))}")


def _import_tau_bench(results: Path, data: Path, out: Path) -> None:
    from sandtable_adapters.taubench import import_tau_bench
    from sandtable_spec.text import plural

    imported = import_tau_bench(results, data, out)
    domain = imported.domain
    if imported.unquoted_rules:
        notice(f"⚠ This policy lacks the words that these rules rest on: {', '.join(imported.unquoted_rules)}")
        notice(f"  Check them in {out / 'rules.yaml'}.")
    counts = {"tool": len(domain.tools), "soft rule": len(domain.invariants), "task": len(domain.tasks)}
    say(f"Wrote {domain.name} to {out}: {', '.join(plural(count, noun) for noun, count in counts.items())}.")
    say(f"Grade its recordings: {shlex.join(['sandtable', 'grade', str(results), '-d', str(out)])}")
