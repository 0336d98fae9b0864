"""What is known of each side's prompt, in words for the terminal and the report."""

from sandtable_spec.results import Results, Side

ROLES: dict[Side, str] = {"agent": "Agent", "user": "Caller"}
HELD_ELSEWHERE = ("external", "recorded")


def why_no_prompts(run: Results) -> str:
    """What to say of a trial whose prompts are not stored."""
    if run.user in HELD_ELSEWHERE:
        return "Not known: this conversation was held outside sandtable, which sent neither side a prompt."
    why = "Not known: this trial was stored without its prompts, as release 0.1.0 did. A new run stores them."
    if run.setup.system_prompt:
        why += " The template of the agent's prompt is in the results, as setup.systemPrompt."
    return why


def how_prompted(run: Results, side: Side) -> str:
    """Whether a side was sent the stored prompt, or only offered it."""
    name = getattr(run, side)
    if run.prompts and side in run.prompts.sent_to:
        if name.lower().startswith(("http://", "https://")):
            return f"{name} was sent this with each step. What it sent on to its own model is not known."
        return f"{name} was sent this with each model call."
    if name in ("noop", "reference", "scripted") or name.startswith("scripted:"):
        if side == "user":
            return f"{name} says the task's own lines, and is sent no prompt."
        return f"{name} is a script, and was sent nothing. A model in its place would be sent this."
    if name == "human":
        return "A person played the caller. A model in their place would be sent this."
    return (
        f"{name} brings its own prompt, so what it sent to its model is not known. "
        "It was offered this, and may not have used it."
    )
