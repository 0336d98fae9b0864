"""A rough cost for a plan, before any of it is played."""

import json

from sandtable_engine.runs.costs import priced
from sandtable_engine.runs.plan import Plan
from sandtable_spec.results import Tokens, Usage

_CHARACTERS_PER_TOKEN = 4
_USUAL_TURNS = 6
_TOKENS_ADDED_PER_STEP = 150
_AGENT_OUTPUT_TOKENS = 250
_CALLER_OUTPUT_TOKENS = 60


def estimate(plan: Plan) -> Usage:
    """A rough guess at what a plan will use and cost.

    It is sized from the prompts and the references, with no discount for caching. Real runs can differ severalfold.
    """
    tool_characters = len(json.dumps(plan.compiled.tool_specs))
    task_ids = dict.fromkeys(key.task_id for key in plan.trial_keys)
    agent: list[Tokens] = []
    caller: list[Tokens] = []
    for task_id in task_ids:
        compiled = plan.compiled.task_at(task_id)
        turns = min(len(compiled.task.user.script) or _USUAL_TURNS, compiled.max_turns)
        if plan.start:
            turns = max(turns - plan.start.origin.turn, 0) + 1
        agent_calls = turns + len(compiled.task.reference_calls)
        prompt = compiled.agent_prompt(without_policy=plan.agent.without_policy, template=plan.agent.system_prompt)
        agent.append(_conversation(len(prompt) + tool_characters, agent_calls, _AGENT_OUTPUT_TOKENS))
        caller_calls = turns + 1 + len(compiled.task.caller_steps)
        caller.append(_conversation(len(compiled.caller_prompt), caller_calls, _CALLER_OUTPUT_TOKENS))
    trials_per_task = len(plan.trial_keys) / max(len(task_ids), 1)
    usage = Usage(
        agent=dict.fromkeys(plan.agent.models, _scaled(Tokens.total(agent), trials_per_task)),
        user=dict.fromkeys(plan.caller.models, _scaled(Tokens.total(caller), trials_per_task)),
    )
    return priced(usage, plan.settings.prices)


def _conversation(prompt_characters: int, calls: int, output_per_call: int) -> Tokens:
    """One side's tokens in one trial. Each call sends the prompt, and all the steps so far."""
    prompts = calls * prompt_characters // _CHARACTERS_PER_TOKEN
    history = _TOKENS_ADDED_PER_STEP * calls * (calls - 1) // 2
    return Tokens(calls=calls, input=prompts + history, output=calls * output_per_call)


def _scaled(tokens: Tokens, factor: float) -> Tokens:
    return Tokens(
        calls=round(tokens.calls * factor), input=round(tokens.input * factor), output=round(tokens.output * factor)
    )
