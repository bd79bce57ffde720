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
_SYMBOL_SLIP_SHARE = 0.02  # in M and m, or CO and Co, case can carry meaning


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
    text = unicodedata.normalize("NFKC", tidy(text)).casefold().removeprefix("# ")
    return _ENDING.sub("", _WORD_BREAKS.sub(" ", text).strip())


def slips(counts: Mapping[str, int], only_rare: bool) -> dict[str, str]:
    """Other spellings of a text, each with the usual one. None if they seem meant, as AA, Aa and aa."""

    def is_slip(text: str, common: str) -> bool:
        if len(text) <= 2:
            return counts[text] <= min(
                _SLIP_SHARE * counts[common], max(1, _SYMBOL_SLIP_SHARE * counts[common])
            )
        are_words = all(t.istitle() or t.isupper() or t[1:].islower() for t in (text, common))
        return (are_words and not only_rare) or counts[text] <= _SLIP_SHARE * counts[common]

    usual: dict[str, str] = {}
    found = {}
    for text in sorted(counts, key=counts.__getitem__, reverse=True):
        if (common := usual.setdefault(loose(text), text)) != text:
            found[text] = common
    return found if all(map(is_slip, found, found.values())) else {}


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
