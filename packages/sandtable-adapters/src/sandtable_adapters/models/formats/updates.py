"""Claude's "updates", in whichever format Claude is asked.

Newer models put the words that go with a tool call in a thinking block, which is empty unless we ask for them. Their
reasoning then stays hidden, so any text in a thinking block was meant for the caller.
"""

import re

from sandtable_engine.models import Role

UPDATES_BETA = "thinking-display-updates-2026-08-18"
THINKING_WITH_UPDATES = {"type": "adaptive", "display": "updates"}

_CLAUDE_WITH_UPDATES = re.compile(r"claude-[a-z]+-([5-9]|[1-9]\d)\b")
_ABOUT_UPDATES = re.compile(r"\bbeta\b|anthropic_beta|display|adaptive|thinking(?![ `]+blocks?\b)")


def needs_updates(model: str, role: Role) -> bool:
    """Whether to ask for them. Another model may ignore the setting, and fill its thinking blocks with reasoning."""
    return role in ("agent", "caller") and bool(_CLAUDE_WITH_UPDATES.search(model))


def refuses_updates(error_text: str) -> bool:
    """Whether an endpoint's error, in lower case, is about the setting that asks for them."""
    return bool(_ABOUT_UPDATES.search(error_text))
