"""Decides what a column of text holds: numbers, categories, or nothing to learn from."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from colonnade import InputError
from colonnade_service import limits
from colonnade_service.readers import cells
from colonnade_service.readers.text import shown, slips, tidy

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|idx|index|key|row|(row|record|serial|sample|case)[\W_]?"
    r"(no|nr|num|number|id)\.?|no\.?|nr\.?|#|unnamed: \d+|__index_level_\d+__)|.*[a-z](Id|ID)"
)
_NUMBER_NAME = re.compile(r"(?i)(no|nr|num|number|code|key)\.?$")
_PLAIN_GAPS = pa.array(["", "NA", "N/A", "NaN", "nan", "null", "NULL", "?"])
_UNIT = re.compile(r"(.*\d) ?([^\W\d_]{1,5}|°[CF]?)")
_CODE = r"^0\d+$"  # leading zeros, as in a postcode
_FEW = 10

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Parsed:
    """`values` are numbers or positions in `categories`, with NaN in gaps. A `flaw` sets it aside."""

    values: Values
    categories: tuple[str, ...] | None = None
    flaw: str | None = None
    warning: str | None = None


def distinct(column: pa.ChunkedArray) -> tuple[list[str], NDArray[np.int32]]:
    """The different texts, tidied, and each cell's position among them."""
    encoded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
    return [tidy(text) for text in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()


def tally(texts: list[str], positions: NDArray[np.int32]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(positions, minlength=len(texts)).tolist(), strict=True):
        counts[text] += count
    return +counts


def parse(
    name: str, column: pa.ChunkedArray, notation: cells.Notation, place: Callable[[int], str]
) -> Parsed:
    """`place(row)` starts a message about that row."""
    values = _plain_numbers(column, notation)
    if values is not None:
        return Parsed(values)
    texts, positions = distinct(column)

    def fault(text: str, message: str) -> InputError:
        row = int(np.argmax(positions == texts.index(text)))
        return InputError(f"{place(row)}, column {shown(name)}: {shown(text)} {message}")

    # A sample spares most text columns from being parsed cell by cell.
    sample = [text for text in texts[:: 1 + len(texts) // 200] if not cells.is_gap_among_numbers(text)]
    share = sum(bool(cells.readings(text)) for text in sample) / max(1, len(sample))
    are_codes = not re.search("[.,]", "".join(sample)) and any(map(re.compile(_CODE).match, texts))
    if share < 0.5 or are_codes:
        if sample and sum(map(cells.is_date, sample)) >= 0.9 * len(sample):
            return Parsed(_gaps_only(texts, positions), flaw="holds dates or times")
        units = [match for text in sample if (match := _UNIT.fullmatch(text)) and cells.readings(match[1])]
        if len(units) == len(sample) > _FEW and len({match[2] for match in units}) <= 3:
            raise fault(sample[0], "is a number with a unit. Move the unit to the column's name.")
        return _categories(texts, positions)
    numbers = []
    for text in texts:
        try:
            numbers.append(cells.number(text, notation))
        except InputError as error:
            raise fault(text, str(error)) from None
    words = [text for text, number in zip(texts, numbers, strict=True) if number is None]
    if not words:
        return Parsed(np.array(numbers)[positions])
    has_fractions = any(number and number % 1 > 0 for number in numbers)
    if len(words) <= max(5, len(texts) / 100) and (len(texts) - len(words) > _FEW or has_fractions):
        raise fault(words[0], "stands among numbers. Correct it, or leave the cell empty.")
    return _categories(
        texts, positions, f"{shown(name)} is read as categories, as it holds {shown(words[0])}."
    )


def is_identifier(name: str, parsed: Parsed, is_first: bool, is_named: bool) -> bool:
    """Whether the column names its rows, rather than describing them."""
    if name.lower() in ("id", "uuid", "guid"):
        return True
    values = parsed.values[~np.isnan(parsed.values)]
    count = len(values)
    if not count or (np.floor(values) < values).any():
        return False
    different = len(np.unique(values))
    if _ID_NAME.fullmatch(name):
        return different > max(2, count / 2)
    if parsed.categories is not None:
        return different == count >= _FEW or different > max(2 * _FEW, count / 2)
    if different == count >= _FEW and np.ptp(values) == count - 1:
        return True
    if not is_first or count < 2 * _FEW:
        return False
    is_large = np.median(values) >= 100_000
    if (not is_named or _NUMBER_NAME.search(name)) and is_large and different > 0.9 * count:
        return True
    steps = np.diff(values)
    return bool((steps > 0).all() and (is_large or np.median(steps) == 1))


def _plain_numbers(column: pa.ChunkedArray, notation: cells.Notation) -> Values | None:
    """What `cells.number` would give, many times faster, for the usual spellings. Else None."""
    column = pc.ascii_trim_whitespace(column)
    if notation.decimal_mark == ",":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".")
    column = pc.if_else(pc.is_in(column, _PLAIN_GAPS), None, column)
    try:
        values = column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if np.isinf(values).any():
        return None
    are_whole = not (np.floor(values) < values).any()
    return None if are_whole and pc.any(pc.match_substring_regex(column, _CODE)).as_py() else values


def _categories(texts: list[str], positions: NDArray[np.int32], warning: str | None = None) -> Parsed:
    counts = tally(texts, positions)
    names = {text for text in counts if not cells.is_gap(text)}
    if len(names) > limits.MAX_CATEGORIES:
        flaw = f"has {len(names):,} different texts, past the limit of {limits.MAX_CATEGORIES:,} categories"
        return Parsed(_gaps_only(texts, positions), flaw=flaw)
    if "NA" in counts and names and all(re.fullmatch("[A-Z]{2}|EMEA|APAC|LATAM", name) for name in names):
        names.add("NA")  # Namibia or North America, among other such codes
    usual = slips({name: counts[name] for name in names})
    categories = tuple(sorted(names - set(usual)))
    codes = {category: code for code, category in enumerate(categories)}
    values = np.array([codes.get(usual.get(text, text), np.nan) for text in texts], dtype=np.float64)
    return Parsed(values[positions], categories, warning=warning)


def _gaps_only(texts: list[str], positions: NDArray[np.int32]) -> Values:
    return np.where([cells.is_gap(text) for text in texts], np.nan, 0.0)[positions]
