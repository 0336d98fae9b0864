"""A caller that makes up an identifier, an e-mail address or a birth date. Amounts and other dates are free."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from sandtable_engine.grading.log import show
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.trial.caller_checks.line import ProposedLine, Slip

_ADVICE = "Use only the facts that you were given or told. If you do not have one, say that you don't know it."
_REACH = 40
_FEWEST_DIGITS = 3
_FEWEST_WITH_NO_LABEL = 5
_LAST_DIGITS = 4

_DIGIT = re.compile(r"\d")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_PHONE = r"\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}(?!\d)"
_ONE_BY_ONE = r"\d(?:[ -]\d\b){3,}"
_IN_FOURS = r"\d{4}(?: \d{4}\b){2,}"
_WITH_A_DIGIT = r"(?=[\w-]*\d)\w+(?:(?:-|(?<=\d)[.,:/](?=\d))\w+)*"
_TOKEN = re.compile(rf"(?<![\w-])(?:{_PHONE}|{_ONE_BY_ONE}|{_IN_FOURS}|{_WITH_A_DIGIT})", re.ASCII)
# 53ft, 24-hour, 2nd, 10:30am, 1,850.50, 9-5, 1800-1900, 2027-03-08, 8-Mar-2027, 2x4, mid-2026 and the like.
_MEASURE = re.compile(
    r"\d{1,4}-?[a-z]+(?:-[a-z]+)*|.*\d[.,:/]\d.*|\d{1,2}(?:[a-z]{2})?-\d{1,2}[a-z]*|\d+0-\d+0|\d+[xh]\d+[a-z]*"
    r"|\d{4}-\d\d-\d\d(?:t\d+)?|\d\d?-\w{1,9}-\d{2,4}|(?:mid|pre|post|usd|eur|gbp)-?\d+|\d+(?:lbs?|kg|km|mi|usd|eur)"
)
_PREFIXED = re.compile(r"[a-z_-]+(\d{3,})")
_YEAR = re.compile(r"(?:19|20)\d\d")
_YEAR_SAID = re.compile(r"\d{4}|'\d\d|[/.-]\d\d?[/.-]\d\d")


def invention(line: ProposedLine) -> Slip | None:
    """A slip if the caller states such a value, and it is neither in its brief nor in what it has heard."""
    if line.task.caller_may_lie:
        return None
    unknown = next(_unknown_values(line), None)
    if unknown is None:
        return None
    what, words = unknown
    return Slip("invented", f"it gave {what} that it was never told: {show(words)}", _ADVICE)


def _unknown_values(line: ProposedLine) -> Iterator[tuple[str, str]]:
    text = line.said.folded
    if "@" in text:
        for address in _EMAIL.finditer(text):
            if not _is_known(address[0], line):
                yield "an e-mail address", _as_written(line, address.span())
        text = _EMAIL.sub(lambda address: " " * len(address[0]), text)
    if _DIGIT.search(text):
        for token in _TOKEN.finditer(text):
            if _is_unknown_identifier(token, line):
                yield "an identifier", _as_written(line, token.span())
        if _YEAR_SAID.search(text):
            for span in _unknown_birth_dates(line):
                yield "a birth date", _as_written(line, span)
    if line.language["dictated"].search(text):
        for digits, spans in line.said.numbers.items():
            words = _as_written(line, spans[0])
            if digits.isdigit() and line.language["dictated"].search(words.lower()) and not _is_known(digits, line):
                yield "an identifier", words


def _as_written(line: ProposedLine, span: tuple[int, int]) -> str:
    return line.said.text[slice(*span)]


def _is_unknown_identifier(token: re.Match[str], line: ProposedLine) -> bool:
    words = token[0]
    if _stands_in(words, line.task.caller_facts.folded):  # by far the commonest case, and the quickest
        return False
    return _is_identifier(token, line) and not _is_known(words, line)


def _is_identifier(token: re.Match[str], line: ProposedLine) -> bool:
    words = token[0]
    if _MEASURE.fullmatch(words):
        return False
    language = line.language
    text = token.string
    before = text[max(0, token.start() - _REACH) : token.start()]
    is_labelled = bool(language["before_an_identifier"].search(before))
    digits = len(_DIGIT.findall(words))
    if not words.isdigit():
        # A short one may be a road, a seat or a vitamin.
        return is_labelled or digits >= _FEWEST_DIGITS or _is_mixed(words)

    is_an_amount = before.rstrip().endswith(("$", "€", "£")) or language["unit"].match(
        text[token.end() : token.end() + _REACH].lstrip()
    )
    if is_an_amount or digits < _FEWEST_DIGITS:
        return False
    if is_labelled:
        return True
    if language["before_an_amount"].search(before) or (_YEAR.fullmatch(words) and _is_in_a_date(token, line)):
        return False
    is_long = digits >= _FEWEST_WITH_NO_LABEL
    is_round = words.endswith(("00", "50"))
    if any(map(language["identifier"].search, line.exchange.questions)):
        return is_long or not is_round  # "What number did you have in mind?" asks for a price
    return is_long and not is_round


def _is_mixed(words: str) -> bool:
    """Whether letters and digits take turns, as in a booking code."""
    return len(words) >= _FEWEST_WITH_NO_LABEL and words.isalnum() and not words.rstrip("0123456789").isalpha()


def _is_in_a_date(token: re.Match[str], line: ProposedLine) -> bool:
    spans = (span for spans in line.said.dates.values() for span in spans)
    return any(start <= token.start() < end for start, end in spans)


def _is_known(words: str, line: ProposedLine) -> bool:
    forms = [words]
    if prefixed := _PREFIXED.fullmatch(words):
        forms.append(prefixed[1])  # "MC400101", where the brief has "MC number 400101"
    facts = line.facts()
    if any(_stands_in(form, said.folded) for form in forms for said in facts):
        return True
    return any(_holds(said, form) for form in forms for said in facts)


def _stands_in(words: str, text: str) -> bool:
    """Whether a text has the words as they are, with no more digits on them. A number's last four count too."""
    start = text.find(words)
    if start < 0:
        return False
    end = start + len(words)
    return not text[end : end + 1].isdigit() and (len(words) == _LAST_DIGITS or not text[start - 1 : start].isdigit())


def _holds(said: Mentions, words: str) -> bool:
    return bool(said.find_words(words) or said.find_stated(words))


def _unknown_birth_dates(line: ProposedLine) -> Iterator[tuple[int, int]]:
    """The place of each date that follows a word for birth, or answers a question with one, and has no source."""
    birth = line.language["birth"]
    leads = [found.start() for found in birth.finditer(line.said.folded)]
    reach = _REACH
    if not leads and birth.search(line.heard) and any(map(birth.search, line.exchange.questions)):
        leads = [0]
        reach = len(line.said.text)
    if not leads:
        return
    readings: dict[tuple[int, int], list[str]] = {}
    for day, spans in line.said.dates.items():
        for place in spans:
            readings.setdefault(place, []).append(day)
    places = sorted(readings, key=lambda place: place[1])
    today = line.task.time
    for lead in leads:
        # German puts the word just after the date.
        nearest = bisect_left(places, lead - 1, key=lambda place: place[1])
        if nearest == len(places):
            return
        span = places[nearest]
        if span[0] > lead + reach or not _YEAR_SAID.search(line.said.folded, *span):
            continue
        days = readings[span]
        if today and min(days) >= str(today.year):
            continue  # a day of travel, say, given in answer to several questions
        if not any(said.find(day) for said in line.facts() for day in days):
            yield span
