"""A rough cost for a plan, before any of it is played."""

import json

from sandtable_engine.runs.costs import priced
from sandtable_engine.runs.plan import Plan
from sandtable_spec.results import Tokens, Usage

_CHARACTERS_PER_TOKEN = 4
_USUAL_TURNS = 6
_TOKENS_ADDED_PER_STEP = 150
_AGENT_OUTPUT, _CALLER_OUTPUT = 250, 60


def estimate(plan: Plan) -> Usage:
    """Sized from the prompts and the references, with no discount for caching. Real runs can differ severalfold."""
    tools = len(json.dumps(plan.compiled.tool_specs))
    agent: list[Tokens] = []
    caller: list[Tokens] = []
    for task_id in dict.fromkeys(trial_key.task_id for trial_key in plan.trial_keys):
        compiled_task = plan.compiled.task_at(task_id)
        turns = min(len(compiled_task.task.user.script) or _USUAL_TURNS, compiled_task.max_turns)
        prompt = compiled_task.agent_prompt(without_policy=plan.agent.without_policy, template=plan.agent.system_prompt)
        agent.append(_conversation(len(prompt) + tools, turns + len(compiled_task.task.reference or ()), _AGENT_OUTPUT))
        caller.append(_conversation(len(compiled_task.caller_prompt), turns + 1, _CALLER_OUTPUT))
    trials_per_task = len(plan.trial_keys) / max(len(agent), 1)

    def scaled(parts: list[Tokens]) -> Tokens:
        return Tokens(**{name: round(n * trials_per_task) for name, n in vars(Tokens.total(parts)).items()})

    usage = Usage(
        agent=dict.fromkeys(plan.agent.models, scaled(agent)), user=dict.fromkeys(plan.caller.models, scaled(caller))
    )
    return priced(usage, plan.settings.prices)


def _conversation(prompt_characters: int, calls: int, output: int) -> Tokens:
    history = _TOKENS_ADDED_PER_STEP * calls * (calls - 1) // 2
    return Tokens(
        calls=calls, input=calls * prompt_characters // _CHARACTERS_PER_TOKEN + history, output=calls * output
    )
