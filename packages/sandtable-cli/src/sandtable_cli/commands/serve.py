"""`sandtable serve`."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sandtable_cli.options import DomainArgument, NoHtml, Out
from sandtable_cli.output.console import notice

if TYPE_CHECKING:
    from sandtable_spec.results import Trial


def command(
    domain: DomainArgument,
    task: Annotated[
        str | None, Option("-t", "--task", "--tasks", help="The task for a conversation that names none.")
    ] = None,
    port: Annotated[
        int, Option("--port", min=0, max=65535, metavar="PORT", help="The port; 0 picks a free one.")
    ] = 4010,
    host: Annotated[
        str, Option("--host", help="The address to listen on. On any other, requests need the token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            "--token",
            envvar="SANDTABLE_TOKEN",
            help="The secret that every request must carry, or be signed with. A tunnel needs one.",
        ),
    ] = None,
    label: Annotated[str, Option("--label", help="The agent's name in the results.")] = "external",
    idle_timeout: Annotated[
        float,
        Option(
            "--idle-timeout",
            metavar="MINUTES",
            help="Minutes without a request, after which a session ends in an error. 0 means never.",
        ),
    ] = 30,
    out: Out = None,
    no_html: NoHtml = False,
) -> None:
    """Serve a domain's tools over REST and MCP, and grade each conversation that uses them.

    Use it when another system, such as a voice platform, holds the conversation.

    Example: sandtable serve examples/freight -t book-at-posted-rate
    """
    from sandtable_adapters.server import Service
    from sandtable_cli.interrupts import stop_requests
    from sandtable_cli.locate import open_domain
    from sandtable_cli.output.files import add_report
    from sandtable_report.terminal import print_summary

    loaded = open_domain(domain)
    service = Service(
        loaded,
        out,
        task=task,
        host=host,
        port=port,
        token=token,
        label=label,
        idle_timeout=idle_timeout,
        on_trial=_announce,
        on_notice=notice,
    )
    with stop_requests() as requests, service:
        notice(f"Serving {loaded.name} on {service.url}")
        if service.token != token:
            notice(f"  Token: {service.token}")
        notice(
            "  POST /sessions opens a conversation, and POST /sessions/<id>/end grades it.\n"
            "  Vapi, Retell and ElevenLabs post to /webhook, where each phone call opens and ends its own.\n"
            f"  Each is saved in {service.folder.path} as it ends. Ctrl-C stops and prints the summary."
        )
        if task is None and len(loaded.tasks) > 1:
            notice("⚠ With no --task, a conversation that names none is graded by the rules alone.")
        while not requests:
            time.sleep(0.05)
    if service.results is None:
        notice("No conversation took place, so nothing was saved.")
        return
    paths = add_report(service.results, service.folder.path, html=not no_html)
    print_summary(service.results, None, paths)


def _announce(trial: "Trial") -> None:
    mark = {"passed": "✓", "failed": "✗", "skipped": "○"}[trial.outcome]
    line = f"{mark} {trial.task_id}, trial {trial.trial + 1}, {trial.outcome}"
    if trial.call_id:
        line += f" ({trial.call_id})"
    if trial.failures:
        line += f": {trial.error or trial.failures[0].detail}"
    with suppress(OSError):  # a closed pipe is no reason to fail the client's request
        notice(line)
