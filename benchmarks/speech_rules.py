"""What the rules on speech and the checks in Python add to grading, and how that grows with a conversation's length."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import DATA, ROOT, row, table

from sandtable_adapters.recorded import grade
from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine import load_domain, regrade
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec.domain import Invariant

ROUNDS = 7
CHANGES = ["update_reservation_flights", "update_reservation_baggages", "update_reservation_passengers"]
WRITES = ["book_reservation", "cancel_reservation", *CHANGES]
RULES = [
    {"read_back": {"tool": WRITES}},
    {"read_back": {"tool": "cancel_reservation", "args": ["reservation_id"]}},
    {"never_claim": {"tool": "cancel_reservation", "words": ["cancel"]}},
    {"never_claim": {"tool": [*WRITES, "send_certificate"]}},
    {"caller_said": {"tool": "get_user_details", "args": ["user_id"]}},
    {"never_say": {"phrases": ["guarantee", "CVV", "PIN", "calm down"]}},
    {"say_before": {"tool": "book_reservation", "phrases": ["travel insurance"]}},
    {"deadline": {"after_caller_says": ["supervisor", "a human"], "tool": "transfer_to_human_agents", "turns": 2}},
    {"assert": {"that": "messages | selectattr('role', 'eq', 'agent') | length > 0"}},
    {"python": "checks.py:one_customer"},
]
CHECKS = """
def one_customer(conversation):
    customers = {call.args["user_id"] for call in conversation.calls if call.ok and "user_id" in call.args}
    if len(customers) > 1:
        return "it served several customers"
"""


def cpu_ms(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return (time.process_time() - start) * 1000


def on_recorded_conversations(recorded):
    with TemporaryDirectory() as folder:
        plain = import_tau_bench(recorded, recorded.parent, folder).domain
        (Path(folder) / "checks.py").write_text(CHECKS)
        rules = [Invariant(id=f"rule-{number}", description="", **rule) for number, rule in enumerate(RULES)]
        with_rules = plain.model_copy(update={"invariants": [*plain.invariants, *rules]})
        results = grade(recorded, plain).results
        count = len(list(results.trials()))
        rounds = [(cpu_ms(regrade, results, plain), cpu_ms(regrade, results, with_rules)) for _ in range(ROUNDS)]
    without, with_all = (statistics.median(times) / count for times in zip(*rounds, strict=True))
    table(f"Regrading {count} recorded conversations, in ms of CPU for each", "No rules", "Every kind", "Ratio")
    row(f"{without:.2f}", f"{with_all:.2f}", f"{with_all / without:.2f}")


def play(desk, visits):
    """A conversation that comes round to every rule on speech again and again, with new values each time."""
    episode = Episode(desk, "lost-card")
    episode.user_said("I was born on November 23, 1984, and my ZIP is 02107.")
    for visit in range(visits):
        episode.call("verify_identity", {"customer_id": "C1", "dob": "1984-11-23", "zip": "02107"})
        episode.agent_said(f"A block cannot be reversed. Shall I block the card, and set a limit of ${visit}?")
        episode.user_said("Yes, go ahead.")
        episode.call("block_card", {"card_id": "K1"})
        episode.call("set_limit", {"card_id": "K1", "daily_limit": visit})
        episode.agent_said(f"The card is blocked. I cannot refund the fee of ${visit + 7} today. Anything else?")
        episode.user_said(f"My lawyer has asked me about fee {visit}.")
    episode.grade()


def as_a_conversation_grows():
    desk = CompiledDomain(load_domain(ROOT / "tests" / "support" / "card_desk"))
    table("One conversation under a card desk's rules", "Turns", "ms of CPU", "ms for each turn")
    for visits in (10, 100, 1000):
        spent = min(cpu_ms(play, desk, visits) for _ in range(3))
        row(2 * visits, f"{spent:.1f}", f"{spent / (2 * visits):.3f}")


if __name__ == "__main__":
    conversations = DATA / "tau-bench" / "gpt-4o-airline.json.gz"
    if conversations.exists():
        on_recorded_conversations(conversations)
    else:
        print(f"Skipped the recorded conversations: there is no {conversations}.")
    as_a_conversation_grows()
