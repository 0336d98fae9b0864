"""`sandtable grade`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from sandtable_cli import options
from sandtable_cli.output.console import say, say_some

_MOST_LISTED = 20
_FILE_HELP = "JSON Lines of {task, trial?, messages} in OpenAI's chat format, or τ-bench's results; .gz too."


def command(
    conversations: Annotated[Path, Argument(metavar="CONVERSATIONS", help=_FILE_HELP)],
    domain: options.DomainOption,
    out: options.Out = None,
    agent: Annotated[str | None, Option("-a", "--agent", help="What the run calls the recorded agent.")] = None,
    fail_under: options.FailUnder = None,
    no_html: options.NoHtml = False,
) -> None:
    """Grade conversations that were recorded elsewhere, with no model.

    Example: sandtable grade calls.jsonl -d examples/freight -o runs/recorded
    """
    from sandtable_adapters.recorded import grade
    from sandtable_cli.locate import open_domain
    from sandtable_cli.output.files import save_as_new_run
    from sandtable_cli.output.run import TerminalRun
    from sandtable_engine.runs import default_folder
    from sandtable_spec.text import plural

    run = TerminalRun(gates=options.GateOptions(fail_under=fail_under))
    graded = grade(conversations, open_domain(domain), agent=agent)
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
