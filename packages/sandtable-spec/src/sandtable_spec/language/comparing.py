"""How conditions compare values: amounts by value, however they are written, and dates and times by when they are."""

import re
from collections.abc import Hashable
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sandtable_spec.language.values import Json, as_number, equal, equality_key, is_number

_SYMBOLS = "$€£¥₹₩₽₺₪₱₫฿₦₴"
# Named one by one, since any three letters would also make amounts of "ABC123" and "5 KGS".
_CODES = (
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD|"
    "PHP|PKR|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_CURRENCY = rf"(?:[A-Z]{{1,2}}\$|[{_SYMBOLS}]|{_CODES}|DOLLARS?|EUROS?)"
_AMOUNT = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_CURRENCY}) ?)?(?P<late_sign>[+-]?)"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:(?:,\d{2})*(?:,\d{3})+|(?: \d{3})+)|\d+)(?:\.\d+)?|\.\d+)"
    rf"(?: ?(?P<after>{_CURRENCY}))?",
    re.ASCII,
)
_USUAL_SYMBOL = {"EUR": "€", "EURO": "€", "EUROS": "€", "GBP": "£", "JPY": "¥", "CNY": "¥", "INR": "₹"}
_USUAL_SYMBOL |= dict.fromkeys(("USD", "US$", "DOLLAR", "DOLLARS"), "$")
_LONGEST_AMOUNT = 400
# The minus sign, the spaces that do not break, and full-width digits and marks.
_PLAIN_FORMS = {0x2212: "-", 0xA0: " ", 0x202F: " "} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x3A)}
_POINT_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_MEANT_AS_AMOUNT = re.compile(rf"[{_SYMBOLS}]|^[+-]?\d[\d.]*,\d")
_LEADING_ZERO = re.compile(r"\s*0\d")
_ISO_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d.*)?)?")
_OTHER_DATE = re.compile(r"\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}")
_ZONE = re.compile(r":\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)$")
_YEAR = re.compile(r"\d{4}")
_TIME = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?(?: ?([ap])\.?m\.?)?", re.IGNORECASE)


class _Amount(NamedTuple):
    number: int | float
    currency: str = ""


def as_amount(value: Json) -> int | float | None:
    """The number that a value is or spells, with or without separators and a currency: "$2,100" is 2100."""
    if not isinstance(value, str):
        return as_number(value)
    amount = _amount(value)
    return amount.number if amount else None


def _amount(value: Json) -> _Amount | None:
    if isinstance(value, str):
        return _parse_amount(value) if len(value) <= _LONGEST_AMOUNT else None
    number = as_number(value)
    return None if number is None else _Amount(number)


@lru_cache(maxsize=1024)
def _parse_amount(text: str) -> _Amount | None:
    if (number := as_number(text)) is not None:
        return _Amount(number)
    found = _AMOUNT.fullmatch(text.translate(_PLAIN_FORMS).strip().upper())
    if not found:
        return None
    written = found["after"] or found["before"] or ""
    currency = _USUAL_SYMBOL.get(written, written)
    if currency not in ("", "$") and _POINT_OR_THOUSANDS.fullmatch(found["digits"]):
        return None  # "1.000 €" is a thousand in much of Europe
    digits = found["digits"].replace(",", "").replace(" ", "")
    number = as_number(found["sign"] + found["late_sign"] + digits)
    return None if number is None else _Amount(number, currency)


def amount_to_equal(value: Json) -> int | float | None:
    """The number that a value stands for in a test of equality. Digits with a leading zero are a code."""
    if isinstance(value, str):
        return _text_to_equal(value) if len(value) <= _LONGEST_AMOUNT else None
    return as_number(value)


@lru_cache(maxsize=1024)
def _text_to_equal(text: str) -> int | float | None:
    return None if _LEADING_ZERO.match(text) else as_amount(text)


def same_value(left: Json, right: Json) -> bool:
    """Whether two values are `equal`, or one is a number that the other spells, as 40 and "$40.00"."""
    if is_number(left) and isinstance(right, str):
        return left == amount_to_equal(right)
    if is_number(right) and isinstance(left, str):
        return right == amount_to_equal(left)
    return equal(left, right)


def index_key(value: Json) -> Hashable:
    """A key that all the same values share, to find them by. A few that differ share it too, as "1.10" and "1.1"."""
    amount = amount_to_equal(value)
    return equality_key(value if amount is None else amount)


def comparable(left: Json, right: Json, *, words: bool = True) -> tuple[Any, Any] | None:
    """Two values in a form that Python orders rightly, or None if they have no order.

    Both must be amounts, dates, times of day or, with `words`, other text.
    """
    if is_number(left) and is_number(right):
        return left, right
    if isinstance(left, str) and isinstance(right, str) and (moments := _moments(left, right)):
        return moments
    left_amount = _amount(left)
    right_amount = _amount(right)
    if left_amount and right_amount:
        currencies = {left_amount.currency, right_amount.currency} - {""}
        return (left_amount.number, right_amount.number) if len(currencies) < 2 else None
    if words and not left_amount and not right_amount and _is_words(left) and _is_words(right):
        return left, right
    return None


def _moments(left: str, right: str) -> tuple[Any, Any] | None:
    dates = [text for text in (left, right) if _ISO_DATE.fullmatch(text)]
    if len(dates) == 2 and all(map(_ZONE.search, dates)):
        try:
            return datetime.fromisoformat(left), datetime.fromisoformat(right)
        except ValueError:
            return None
    if len(dates) == 2 or (dates and (_YEAR.fullmatch(left) or _YEAR.fullmatch(right))):
        return left.replace(" ", "T"), right.replace(" ", "T")
    if (left_time := _TIME.fullmatch(left)) and (right_time := _TIME.fullmatch(right)):
        return _time_of_day(left_time), _time_of_day(right_time)
    return None


def _time_of_day(time: re.Match[str]) -> tuple[int, int, int]:
    hour = int(time[1])
    if time[4]:
        hour %= 12
        if time[4].lower() == "p":
            hour += 12
    return hour, int(time[2]), int(time[3] or 0)


def _is_words(value: Json) -> bool:
    """Whether the alphabet can order a value. It would put "1.000,50" before "900,00", and 03/09 before 04/01/1999."""
    if not isinstance(value, str) or not value.strip():
        return False
    return not (
        _ISO_DATE.fullmatch(value)
        or _OTHER_DATE.match(value)
        or _TIME.fullmatch(value)
        or _MEANT_AS_AMOUNT.search(value)
    )
