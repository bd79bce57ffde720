"""Finds the table among a file's rows: below any title, with or without a header, above any totals."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, starmap
from statistics import median_low
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from colonnade import InputError
from colonnade.errors import require
from colonnade_service import limits
from colonnade_service.readers import cells
from colonnade_service.readers.sources import Row, Source
from colonnade_service.readers.text import counted, listed, loose, shown, tidy

LABEL_NAMES = ("label", "class", "target")

_HEAD_ROWS, _HEAD_CELLS = 1000, 20_000
_TOTALS = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|suma|gesamt|итого|合计|合計):?", re.I)
_RULE = re.compile(r"\s*:?[-=]{2,}:?\s*")
_DEFAULT_NOTATIONS = {",": cells.POINT, ";": cells.Notation(",", False)}


class Layout:
    """The columns and data rows of a source.

    One of the `known_names` marks a row as the header, and a row of `known_words` and numbers is data.
    `width` counts the columns without any blank ones at the end, which rows may lack.
    """

    def __init__(
        self, source: Source, known_names: Collection[str] = (), known_words: Collection[str] = ()
    ) -> None:
        self.source, self.warnings = source, list(source.warnings)
        self.blank_lines: list[int] = []  # rows whose cells are all empty, as far as they have been read
        self._rest = self._filled_rows()
        head = self._read_head()
        require(head, f"{source.name} is empty.")
        start, self.has_header = (
            (0, True) if source.starts_with_header else _find_start(head, known_names, known_words)
        )
        if start:
            self.warnings.append(f"Left out what stands above {source.unit} {head[start][0]}, as a title.")
        self.head = head[start + self.has_header :]
        if self.has_header and not source.starts_with_header and _is_subheader([row for _, row in self.head]):
            self.warnings.append(f"Left out {self.place(self.head.pop(0)[0])}, as a part of the header.")
        require(self.head, f"{source.name} has a header but no data rows.")
        if self.has_header:
            self._header = head[start][1]
            self.names = [tidy(name) for name in self._header]
            self.width = _extent(self.names)
            repeated = [name for name, count in Counter(self.names).items() if name and count > 1]
            require(
                not repeated,
                f"In {source.name}, a column name is repeated: {listed(map(shown, repeated))}. "
                "Give each column its own name.",
            )
        else:
            width = Counter(len(row) for _, row in self.head).most_common(1)[0][0]
            self._header, self.names = [], [positional_name(position) for position in range(width)]
            self.width = max(_extent(row[:width]) for _, row in self.head)
        self.notations = self._notations()
        # Where a footer starts, and the texts there that mark a row as data.
        self._margin = next((position for position, name in enumerate(self.names) if name), 0)
        texts = Counter(map(tidy, _column([row for _, row in self.head], self._margin)))
        self._usual_texts = {text for text, count in texts.items() if count > 1}.union(known_words)

    def place(self, line: int) -> str:
        return f"{self.source.unit} {line}"

    def places(self, lines: ArrayLike) -> NDArray[Any]:
        return np.strings.add(f"{self.source.unit} ", np.asarray(lines).astype(np.dtypes.StringDType()))

    def rows(self) -> Iterator[Row]:
        """The data rows, each as wide as the header. They can be read once."""
        held: list[Row] = []  # totals and notes, unless more data follows them
        for row in chain(self.head, self._rest):
            if self._is_footer(row[1]):
                held.append(row)
            elif not self._is_noise(row[1]):
                if held:
                    yield from starmap(self._padded, held)
                    held.clear()
                yield row if len(row[1]) == len(self.names) else self._padded(*row)
        if len({_first_text(row) for _, row in held}) <= len(held) / 2:  # a category that was sorted last
            yield from starmap(self._padded, held)
        else:
            self.warnings.append(f"Left out the totals or notes from {self.place(held[0][0])} on.")

    def is_data(self, row: list[str]) -> bool:
        return bool(_extent(row)) and not self._is_footer(row) and not self._is_noise(row)

    def _is_noise(self, row: list[str]) -> bool:
        """A comment, or the header again where files were joined."""
        is_comment = row[0].startswith(("#", "```")) and (
            _extent(row) == 1 < self.width or (self.source.delimiter == " " and row[0].startswith("# "))
        )
        return (is_comment and not cells.is_gap(row[0])) or (self.has_header and row == self._header)

    def _is_footer(self, row: list[str]) -> bool:
        if len(row) - row.count("") >= self.width:
            is_footer = self.width > 1 and bool(_TOTALS.fullmatch(row[self._margin]))
        else:
            text = _first_text(row)
            is_sentence = len(row) == 1 or (" " in text and self.width > 2)
            is_note = is_sentence and _extent(row) <= self._margin + 1 and not _is_value(text)
            is_footer = (is_note or bool(_TOTALS.fullmatch(text))) and not self._is_noise(row)
        return is_footer and _first_text(row) not in self._usual_texts

    def _padded(self, line: int, row: list[str]) -> Row:
        width = len(self.names)
        if len(row) < self.width or _extent(row) > width:
            hint = "A cell that holds the delimiter needs quotes." if len(row) > width else "Is it cut off?"
            raise InputError(
                f"In {self.source.name}, {self.place(line)} has {counted(len(row), 'cell')}, but the table "
                f"has {counted(self.width, 'column')}. {hint}"
            )
        return line, row[:width] + [""] * (width - len(row))

    def _filled_rows(self) -> Iterator[Row]:
        for line, row in self.source.rows:
            if "".join(row).strip():
                yield line, row
            elif row:
                self.blank_lines.append(line)

    def _read_head(self) -> list[Row]:
        head: list[Row] = []
        for row in self._rest:
            limits.check(len(row[1]), limits.MAX_COLUMNS, f"columns in {self.source.name}")
            head.append(row)
            if len(head) >= max(10, min(_HEAD_ROWS, _HEAD_CELLS // len(row[1]))):
                break
        return head

    def _notations(self) -> list[cells.Notation]:
        """Each column's notation: as its own numbers show, or the file's, or as the delimiter suggests."""
        rows = [row for _, row in self.head]
        default = _DEFAULT_NOTATIONS.get(self.source.delimiter or "", cells.PROBABLY_POINT)
        if default.decimal_mark == "." and not any("," in "".join(row) for row in rows):
            return [default] * len(self.names)
        if self.source.delimiter:
            default = cells.notation_of(chain.from_iterable(rows), default)
        return [cells.notation_of(_column(rows, position), default) for position in range(len(self.names))]


def positional_name(position: int) -> str:
    return f"column_{position + 1}"


def _find_start(
    head: list[Row], known_names: Collection[str], known_words: Collection[str]
) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    rows = [row for _, row in head]
    filled = [sum(bool(text.strip()) for text in row) for row in rows]
    usual = max(median_low(filled), median_low(filled[len(filled) // 2 :]))
    wide = [i for i, count in enumerate(filled) if count >= usual or count > max(2, usual / 2)]
    plain = [i for i in wide if not rows[i][0].startswith("# ")] or wide
    # NumPy writes the header as a comment, and "# of rooms" is a name.
    commented = [i for i in wide if i == plain[0] - 1 and len(rows[i]) == len(rows[i + 1])]
    wide = plain
    names = {loose(name) for name in known_names}
    matches = {i: len(names.intersection(map(loose, rows[i]))) for i in wide[:5] + commented} if names else {}
    if any(matches.values()):
        return max(matches, key=matches.__getitem__), True
    is_known = all(text in known_words or _is_value(text) for text in map(tidy, rows[wide[0]]))
    if not (known_words and is_known) and _is_header(rows[wide[0]], [rows[i] for i in wide[1:]]):
        return wide[0], True
    if commented and _is_header(rows[commented[0]], [rows[i] for i in wide]):
        return commented[0], True
    # Rows with many gaps are no title if the table has no header below them.
    start = next((i for i in range(wide[0]) if filled[i] > 1 and not rows[i][0].startswith("# ")), wide[0])
    return start, start < wide[0] and _is_header(rows[start], [rows[i] for i in wide])


def _is_header(first: list[str], rows: list[list[str]]) -> bool:
    """Whether `first` differs from the rows below it."""
    names = [tidy(text) for text in first]
    others = [row for row in rows[:200] if row != first]
    numbers = [max(found.values()) for found in map(cells.readings, names) if found]
    new = recurring = 0
    for position, name in enumerate(names):
        texts = [
            text for text in map(tidy, _column(others, position)) if not cells.is_gap_among_numbers(text)
        ]
        if not texts or cells.is_gap_among_numbers(name):
            continue
        if sum(map(_is_value, texts)) > len(texts) / 2:
            if not _is_value(name) and name not in texts:
                return True
            if len(numbers) < 3 and (name in texts or not name.isdecimal()):
                recurring += 2  # a rare word is common in data, but such a number is rare as a name
        elif name in texts:
            recurring += 1
        elif name.lower() in LABEL_NAMES:
            return True
        elif len(set(texts)) <= len(texts) / 2:
            new += 1
    # Numbers serve as names only in order, as years and wavelengths do.
    is_ordered = sorted(set(numbers)) in (numbers, numbers[::-1])
    is_frequent = len(rows[:200]) - len(others) >= max(2, len(others) / 10)
    if is_frequent or not is_ordered:
        return False
    if new or recurring:
        return new > recurring
    return _are_numbered(names) or not any(map(_is_value, names))


def _are_numbered(names: list[str]) -> bool:
    """As pandas writes them, from 0 and perhaps after an unnamed index, or as people do, from 1."""
    names = names if names[0] else names[1:]
    counting = [str(position) for position in range(len(names) + 1)]
    return len(names) > 2 and (names[:-1] == counting[:-2] or names == counting[1:])


def _is_subheader(rows: list[list[str]]) -> bool:
    """Whether the first row below the header is a ruled line, or gives the units of the numbers."""
    if len(rows) < 2 or any(map(_is_value, rows[0])):
        return False
    if all(_RULE.fullmatch(text) for text in rows[0] if text.strip()):
        return True
    units = 0
    for position, text in enumerate(map(tidy, rows[0])):
        if not cells.is_gap_among_numbers(text):
            below = list(map(tidy, _column(rows[1:200], position)))
            if text in below:
                return False
            units += sum(map(_is_value, below)) > len(below) / 2
    return units > 1


def _first_text(row: list[str]) -> str:
    return next(filter(None, map(tidy, row)), "")


def _is_value(text: str) -> bool:
    return bool(cells.readings(text)) or cells.is_date(text)


def _column(rows: list[list[str]], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row)]


def _extent(row: list[str]) -> int:
    """The number of cells up to the last filled one."""
    return next((count for count in range(len(row), 0, -1) if row[count - 1].strip()), 0)
