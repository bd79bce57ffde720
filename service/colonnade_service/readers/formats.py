"""Tells a file's format from its first bytes; names and content types are often wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from colonnade import InputError

HEAD_BYTES = 512

_SIGNATURES = {
    "zip": rb"PK(\x03\x04|\x05\x06|\x07\x08)",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "tar": rb".{257}ustar[\x00 ]",
    "Parquet": rb"PAR1[\x15\x00]",
    "XLS": rb"\xd0\xcf\x11\xe0",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\x00\x00|II[*+]\x00|MM\x00[*+]|RIFF....WEBP"
    rb"|\x00...ftyp(avi[fs]|hei[cxms]|hev[cx]|m[is]f1)|\x00\x00\x00\x0cjP|P[1-6]\r?\n(#|\d+\s\d)",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "PDF": rb"%PDF-",
    "NPY": rb"\x93NUMPY",
    "HDF5": rb"\x89HDF",
    "pickle": rb"\x80[\x02-\x05][\x95}\](c]",
    "SQLite": rb"SQLite format 3\x00",
    "HTML": rb"(\xef\xbb\xbf)?\s*<(?i:!doctype html|html|head|body|table)[\s>]",
    "XML": rb"(\xef\xbb\xbf)?\s*<(\?xml|svg)\s",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")',
    "Git LFS pointer": rb"version https://git-lfs",
}
_ANY = re.compile(b"|".join(b"(?P<f%d>%s)" % pair for pair in enumerate(_SIGNATURES.values())), re.DOTALL)
_NAMES = {f"f{position}": name for position, name in enumerate(_SIGNATURES)}


def format_of(head: bytes) -> str:
    """A key of the signatures, or "text" for everything else."""
    match = _ANY.match(head[:HEAD_BYTES])
    return _NAMES[match.lastgroup or ""] if match else "text"


@contextmanager
def parsing(name: str) -> Iterator[None]:
    """Blame the file for whatever its parser raises: on damaged input, parsers raise errors of any type."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name} is damaged or cut off ({str(error)[:200]}).") from error
