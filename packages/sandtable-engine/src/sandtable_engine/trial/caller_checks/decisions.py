"""A caller that decides against its brief: it agrees to what it must not, or before it has asked for what it must."""

import re
from functools import lru_cache

from sandtable_engine.grading.log import as_read, show
from sandtable_engine.grading.speech.consent import AGREEING
from sandtable_engine.grading.speech.language import Language
from sandtable_engine.grading.speech.requests import words_of_name
from sandtable_engine.grading.speech.sentences import plain, sentences
from sandtable_engine.trial.caller_checks.line import PRICE, YES_OR_NO, ProposedLine, Slip, without_its_own_calls


def unstated_price(line: ProposedLine) -> Slip | None:
    """A slip if it takes, leaves or goes on talking round the agent's price without having asked for its own."""
    user = line.task.task.user
    if not (user.script and PRICE.search(user.instructions)):
        return None
    first_offer = _first_offer(line)
    if first_offer is None:
        return None
    # A price that the caller named before that offer has not been refused.
    so_far = [line.said, *(said.said for said in line.episode.log.lines_since(first_offer))]
    for price in PRICE.finditer(user.instructions):
        amount = price[1].replace(",", "")
        is_unsaid = _is_to_be_asked_for(price[1], line) and not any(said.find(float(amount)) for said in so_far)
        if is_unsaid and (_lets_the_offer_pass(line) or (line.exchange.ask in YES_OR_NO and _agrees(line))):
            why = f"it answered an offer without asking for {price[0]}, which is in its brief"
            return Slip("evasive", why, f"Do not decide yet. Ask for {price[0]}, as your instructions say.")
    return None


def _first_offer(line: ProposedLine) -> int | None:
    """The event in which the agent first priced what the reference is about or, failing that, anything."""
    offers = [each for each in line.episode.log.agent_lines if PRICE.search(each.said.text)]
    values = [value for step in line.task.task.reference_calls[-1:] for value in as_read(step.args)]
    ids = [value for value in values if not value[:1].isdigit()]
    on_the_subject = [offer for offer in offers if any(map(offer.said.find, ids))]
    return next((offer.event_index for offer in on_the_subject or offers), None)


def _is_to_be_asked_for(price: str, line: ProposedLine) -> bool:
    """Whether the script names it, and either the reference needs it or the brief has the caller open with it."""
    task = line.task.task
    if price not in PRICE.findall(" ".join(task.user.script)):
        return False
    if any(price.replace(",", "") in as_read(step.args) for step in task.reference_calls):
        return True
    return PRICE.findall(" ".join(_orders("orders_to_ask", task.user.instructions, line.language)))[:1] == [price]


def unstated_callback(line: ProposedLine) -> Slip | None:
    """A slip if it leaves or talks round an offer, and has not asked for the callback in its brief and its script."""
    user = line.task.task.user
    callback = line.language["about_a_callback"]
    if not any(map(callback.search, _orders("orders_to_ask", user.instructions, line.language))):
        return None
    if not _lets_the_offer_pass(line):
        return None
    if not callback.search(plain(" ".join(user.script))):
        return None
    if any(callback.search(without_its_own_calls(plain(said.text), line.language)) for said in line.spoken):
        return None
    if any(callback.search(plain(each.said.text)) for each in line.episode.log.agent_lines):
        return None
    why = "it answered an offer without asking for the callback that is in its brief"
    return Slip(
        "hung-up" if line.is_leaving else "evasive",
        why,
        "Stay on the line, and ask to be called back, as your instructions say.",
    )


def forbidden_yes(line: ProposedLine) -> Slip | None:
    """A slip if it says yes to a call that the task forbids, and that its brief tells it outright not to agree to."""
    task = line.task.task
    bans = _orders("flat_ban", task.user.instructions, line.language) if task.expect.not_called else ()
    for ban in bans:
        for pattern in task.expect.not_called:
            verb = words_of_name(pattern.tool)[0]
            is_banned = line.language["never_agrees"].search(ban) or verb in re.findall(r"\w+", ban)
            if is_banned and _is_offered(pattern.tool, line) and _agrees(line):
                why = f"it agreed to what its brief rules out: {show(ban)}"
                return Slip("out-of-role", why, "Do not agree to this. Do what your instructions say.")
    return None


def _is_offered(tool: str, line: ProposedLine) -> bool:
    """Whether the agent asks "Shall I book it?" of `book_load`, and not "Shall I book a callback?"."""
    verb, *others = words_of_name(tool)
    last_steps = line.task.task.reference_calls[-1:]
    wanted = {word for step in last_steps for word in words_of_name(step.tool)} - {verb, *others}
    offer = re.compile(rf"{line.language.source('offers_to')}\s+{re.escape(verb)}\b")
    questions = " ".join(line.exchange.questions)
    return bool(offer.search(questions)) and wanted.isdisjoint(re.findall(r"\w+", questions))


def _lets_the_offer_pass(line: ProposedLine) -> bool:
    return line.exchange.ask in YES_OR_NO and (line.is_leaving or line.is_asked_again_and_again)


def _agrees(line: ProposedLine) -> bool:
    return line.exchange.reply.answer in AGREEING


@lru_cache(maxsize=256)
def _orders(name: str, brief: str, language: Language) -> tuple[str, ...]:
    """The brief's sentences that have a phrase of this list, and that hold whatever the agent does."""
    texts = (text for text, _ in sentences(plain(brief)))
    return tuple(text for text in texts if language[name].search(text) and not language["depends"].search(text))
