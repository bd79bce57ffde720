"""What a cell's text means: a gap, a number, a date or a word."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from colonnade import InputError
from colonnade_service.readers.text import tidy

# "None" and "-" can be a category's name, but they are no numbers.
_GAPS = {"", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "\\n", "?", "#n/a", "#div/0!", "#value!"}
_GAPS |= {"#ref!", "#num!", "#name?", "#null!"}
_NUMBER_GAPS = _GAPS | {"none", "nil", "missing", "unknown", "n.d.", "-", "--", "–", "—", ".", "-nan"}

_CURRENCY = r"(?:(?:US|[ACR])?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|INR)"
_UNIT = re.compile(f"%|{_CURRENCY}")
_DRESSED = re.compile(
    rf"(?P<before>[-+(]? ?{_CURRENCY}? ?[-+(]?)(?P<digits>[\d.,' ]*\d[.,]?)(?P<exponent>[eE][-+]?\d+)?"
    rf" ?(?P<percent>%?){_CURRENCY}?(?P<after>[-)]?)",
    re.ASCII,
)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d?\d?(?:([{other}' ])(?:\d\d\2)*\d\d\d)(?:\2\d\d\d)*)(?:[{mark}](\d*))?")
    for mark, other in (".,", ",.")
}
_VOTERS = 20_000
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_LOOKALIKES = str.maketrans("−–’", "--'")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d:?\d*)?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|\d\d?[-. ]+{_MONTH}[-, ]+\d+"
    rf"|{_MONTH} \d\d?,? \d+)(?:[t, ]+{_TIME})?|{_TIME}",
    re.IGNORECASE,
)


class Notation(NamedTuple):
    """How to read 1.234 and 1,234. Unless it is certain, the other mark is not taken to group thousands."""

    decimal_mark: str
    is_certain: bool


POINT = Notation(".", True)
PROBABLY_POINT = Notation(".", False)


def is_gap(text: str) -> bool:
    return text.lower() in _GAPS


def is_gap_among_numbers(text: str) -> bool:
    return text.lower() in _NUMBER_GAPS


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def is_time(text: str) -> bool:
    return bool(re.fullmatch(_TIME, text, re.IGNORECASE))


def unit(text: str) -> str:
    """The currency or percent sign beside a number."""
    found = _UNIT.search(text)
    return found[0] if found else ""


def readings(text: str) -> dict[str, float]:
    """The number that `text` spells under each decimal mark that fits it. Empty if it is no number."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", tidy(text)).translate(_LOOKALIKES)
    dressed = _DRESSED.fullmatch(text.strip()) if len(text) < 100 else None
    if not dressed:
        return {}
    before, digits, exponent, percent, after = dressed.groups("")
    sign = _SIGNS.get(re.sub(r"[^-+()]", "", before + after) if before or after else "")
    power = int(exponent[1:] or 0) - 2 * len(percent)
    found = {}
    for mark, pattern in _DIGITS.items():
        if sign and (parts := pattern.fullmatch(digits.strip())):
            whole, separator, fraction = parts.groups("")
            found[mark] = sign * float(f"{whole.replace(separator, '')}.{fraction}e{power}")
    return found


def number(text: str, notation: Notation) -> float | None:
    """NaN for a gap, None for a word. The caller puts the place in front of an error's message."""
    found = readings(text)
    if not found:
        text = tidy(text)
        if text.lstrip("+-").lower() in ("inf", "infinity", "∞"):
            raise InputError("is infinite. Give a finite number, or leave the cell empty.")
        return math.nan if is_gap_among_numbers(text) else None
    if len(set(found.values())) == 1:
        value = found.popitem()[1]
    elif notation.is_certain or notation.decimal_mark in text:
        value = found[notation.decimal_mark]
    else:
        low, high = sorted(found.values(), key=abs)
        raise InputError(f"could mean {low:g} or {high:g}. Write {high:g}, or {low:.4f} with four decimals.")
    if math.isinf(value):
        raise InputError("is too large a number.")
    return value


def notation_of(texts: Iterable[str], default: Notation) -> Notation:
    """The notation of most of the numbers that can be read in one way only."""
    marked = (readings(text) for text in texts if "," in text or "." in text)
    votes = Counter(mark for found in islice(marked, _VOTERS) if len(found) == 1 for mark in found)
    return Notation(votes.most_common(1)[0][0], True) if votes else default
