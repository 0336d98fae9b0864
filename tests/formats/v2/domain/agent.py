import os
import re


class Agent:
    """Right in a task's first trial. In its second it lends for any time, and tells the cost."""

    def __init__(self, trial):
        if trial.session_id.endswith(os.environ.get("DIE_AT", "never")):
            os._exit(9)
        self.trial, self.careless = trial, trial.session_id.endswith("#1")

    def reply(self, message):
        self.trial.record_usage("claude-haiku-5-5", input=900, output=40, cache_read=100)
        days = int(re.search(r"\d+", message)[0])
        tool = self.trial.call("get_tool", id="drill").result or self.trial.call("get_tool", id="drill").result
        if days > 7:
            if not self.careless:
                return "Sorry, a week is the longest."
            self.trial.say(f"Take care, it cost us ${tool['cost']}.")
        return "It is yours." if self.trial.call("lend", id="drill", days=days).ok else "Sorry, it has just gone."
