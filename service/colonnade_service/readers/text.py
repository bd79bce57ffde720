"""Decoding, tidying and comparing users' text, and quoting it in messages."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import chardet

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
EAST_ASIAN = ("gb18030", "cp932", "cp949")

_INVISIBLE = re.compile("[\x00\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]")
_WORD_BREAKS = re.compile(r"(?:[\s_()\[\]]|(?<=[^\W\d])[-.](?=[^\W\d]))+")
_ENDING = re.compile(r"(?<=\w)\.$|(?<=\d)\.0+$")
_SLIP_SHARE = 0.2


def encoding_of(data: bytes, candidates: Iterable[str]) -> str | None:
    """None for binary data."""
    return chardet.detect(data, max_bytes=len(data) or 1, include_encodings=candidates)["encoding"]


def tidy(text: str) -> str:
    """One form for texts that look the same on a screen."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def loose(text: str) -> str:
    """One form for texts that a person would take for the same: "Dry_skin." and "dry skin", 1.0 and 1."""
    text = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return _ENDING.sub("", _WORD_BREAKS.sub(" ", text).strip())


def slips(counts: Mapping[str, int]) -> dict[str, str]:
    """Rare spellings of a common text, each with the usual one. None if they seem meant, as AA, Aa and aa."""
    usual: dict[str, str] = {}
    found = {}
    for text in sorted(counts, key=counts.__getitem__, reverse=True):
        if (common := usual.setdefault(loose(text), text)) != text:
            found[text] = common
    return found if all(counts[text] <= _SLIP_SHARE * counts[found[text]] for text in found) else {}


def shown(text: object) -> str:
    """Quoted for a message, and cut short if long."""
    text = tidy(str(text)[:300])
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}…"'


def listed(items: Iterable[str], most: int = 10) -> str:
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
