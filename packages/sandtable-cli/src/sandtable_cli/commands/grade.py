"""`sandtable grade`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from sandtable_cli import options
from sandtable_cli.output.console import notice, say, say_some

_MOST_LISTED = 20
_FILE_HELP = "Files or folders of logs: JSON or JSON Lines, packed with gzip or not."
_FORMAT_HELP = "The format of the logs, such as vapi, langfuse or otel. By default it is recognised."
_FAIL_UNDER_HELP = "Exit 1 if fewer than this percentage of conversations are clean. With tasks, the score is pass^k."
_NO_TASK_HELP = "Grade by the rules alone, even where a conversation names a task."


def command(
    conversations: Annotated[list[Path], Argument(metavar="CONVERSATIONS...", help=_FILE_HELP)],
    domain: options.DomainOption,
    out: options.Out = None,
    agent: Annotated[
        str | None, Option("-a", "--agent", help="The name to give the recorded agent in the results.")
    ] = None,
    log_format: Annotated[str | None, Option("--format", metavar="NAME", help=_FORMAT_HELP)] = None,
    no_task: Annotated[bool, Option("--no-task", help=_NO_TASK_HELP)] = False,
    fail_under: Annotated[str | None, Option(metavar="PCT", help=_FAIL_UNDER_HELP)] = None,
    no_html: options.NoHtml = False,
    *,
    ci_files: options.CiFileOptions,
) -> None:
    """Grade conversations that were recorded elsewhere, with no model.

    Example: sandtable grade calls.jsonl -d examples/freight -o runs/recorded
    """
    from sandtable_adapters.recorded import grade
    from sandtable_cli.locate import open_domain
    from sandtable_cli.output.files import save_as_new_run
    from sandtable_cli.output.run import TerminalRun
    from sandtable_engine.runs import default_folder
    from sandtable_report.terminal import LiveProgress
    from sandtable_spec.text import plural

    run = TerminalRun(gates=options.GateOptions(fail_under=fail_under), ci_files=ci_files)
    loaded = open_domain(domain)
    with LiveProgress() as progress:
        graded = grade(
            conversations, loaded, agent=agent, format=log_format, no_task=no_task, on_progress=progress.update
        )
    for problem in graded.problems:
        notice(str(problem))
    paths = save_as_new_run(graded.results, out or default_folder(graded.results), html=not no_html)
    code = run.show(graded.results, paths)
    rewards = graded.rewards
    if rewards:
        differing = [
            f"task {each.task_id}, trial {each.trial + 1}: reward {each.reward:g}, but {each.outcome} here"
            for each in rewards
            if not each.agrees
        ]
        agreeing = len(rewards) - len(differing)
        say(f"\nThe verdict agrees with the recorded reward in {agreeing} of {plural(len(rewards), 'conversation')}.")
        say_some(differing, _MOST_LISTED)
    raise Exit(code)
