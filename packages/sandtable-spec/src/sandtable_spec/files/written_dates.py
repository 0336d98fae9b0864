"""Dates as people type them in a file."""

import re
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_PLAIN = rf"\d{{4}}[-/]\d\d?[-/]\d\d?|{_MONTH} {_DAY},? \d{{4}}|{_DAY}[ -](?:of )?{_MONTH},?[ -]\d{{4}}"
CLEAR_DATE = re.compile(rf"(?<![\w-])(?:{_PLAIN})(?![\d-])", re.IGNORECASE)
"""A date that has only one reading."""
ANY_DATE = re.compile(rf"(?<!\d)(?:{_PLAIN}|\d\d?[/.-]\d\d?[/.-]\d{{4}})(?!\d)", re.IGNORECASE)


def possible_dates(text: str) -> list[date]:
    """The days that a written date can mean: two for 03/04/2027, with March first, and none if it is no date."""
    if not ANY_DATE.fullmatch(text.strip()):
        return []
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    # Each order is a year, a month and a day.
    if name := re.search(_MONTH, text, re.IGNORECASE):
        month = _MONTHS.index(name[0][:3].lower()) + 1
        orders = [(numbers[1], month, numbers[0])]
    else:
        first, second, third = numbers
        if first > 99:
            orders = [(first, second, third)]
        else:
            orders = [(third, first, second), (third, second, first)]
    days = []
    for order in orders:
        try:
            days.append(date(*order))
        except ValueError:
            continue
    return list(dict.fromkeys(days))
