"""Lists the files in a zip or tar, and undoes compression. No member is ever written to disk by its name."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

from colonnade.errors import require
from colonnade_service import limits
from colonnade_service.readers.formats import parsing
from colonnade_service.readers.text import EAST_ASIAN, encoding_of, tidy

DECOMPRESSORS: dict[str, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}

_CLUTTER = re.compile(r"\..*|~\$.*|__macosx|__pycache__|@eadir|\$recycle\.bin|thumbs\.db|desktop\.ini", re.I)
_NAME_ENCODINGS = ("ascii", "utf-8", "cp437", "cp866", *EAST_ASIAN)
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800
_INDEX_BYTES_PER_ENTRY = 256


@dataclass(frozen=True, slots=True)
class Entry:
    """A file in an archive. `read(n)` gives its first n bytes."""

    parts: tuple[str, ...]
    size: int
    read: Callable[[int], bytes]

    @property
    def name(self) -> str:
        return "/".join(self.parts)


def decompress(path: Path, name: str, format: str, target: Path) -> None:
    packed = path.stat().st_size
    with DECOMPRESSORS[format](path) as source, target.open("wb") as file:
        while True:
            with parsing(name):
                block = source.read(limits.MIB)
            if not block:
                return
            file.write(block)
            limits.check_unpacked(file.tell(), packed)


def open_zip(file: IO[bytes], name: str) -> zipfile.ZipFile:
    with parsing(name):
        # ZipFile loads the whole index at once, so its size is looked up first.
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        require(end, f"{name} is damaged or cut off: the end of the zip archive is missing.")
        entries, index_bytes = end[4:6]
        limits.check(entries, limits.MAX_ENTRIES, f"entries in {name}")
        limits.check(
            index_bytes, limits.MAX_ENTRIES * _INDEX_BYTES_PER_ENTRY, f"bytes in the index of {name}"
        )
        archive = zipfile.ZipFile(file)
    members = archive.infolist()
    limits.check(len(members), limits.MAX_ENTRIES, f"entries in {name}")
    limits.check_unpacked(sum(member.file_size for member in members), file.seek(0, io.SEEK_END))
    require(
        not any(member.flag_bits & _ZIP_ENCRYPTED for member in members),
        f"{name} is encrypted. Send it without a password.",
    )
    # zipfile cannot bound what the other methods unpack to.
    require(
        {member.compress_type for member in members} <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED},
        f"{name} uses an unsupported compression method. Zip it with Deflate, or send a tar.",
    )
    return archive


def zip_entries(archive: zipfile.ZipFile) -> list[Entry]:
    def read(member: zipfile.ZipInfo, count: int) -> bytes:
        with parsing(tidy(member.filename)), archive.open(member) as file:
            return file.read(count)

    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    unmarked = {m: m.filename.encode("cp437", "replace") for m in members if not m.flag_bits & _ZIP_UTF8}
    encoding = encoding_of(b"\n".join(unmarked.values()), _NAME_ENCODINGS) or "cp437"
    names = {member: raw.decode(encoding, "replace") for member, raw in unmarked.items()}
    return _tidied([Entry(_parts(names.get(m, m.filename)), m.file_size, partial(read, m)) for m in members])


def tar_entries(file: IO[bytes], name: str) -> list[Entry]:
    def read(offset: int, size: int, count: int) -> bytes:
        file.seek(offset)
        return file.read(min(size, count))

    files: dict[str, tuple[int, int]] = {}
    headers: Any = _ShortReads(file)
    with parsing(name), tarfile.open(fileobj=headers, mode="r:", encoding="utf-8", errors="replace") as tar:
        for count, member in enumerate(tar, 1):
            limits.check(count, limits.MAX_ENTRIES, f"entries in {name}")
            if member.isreg() and not member.issparse():
                files[member.name] = (member.offset_data, member.size)
            elif not member.isdir():  # a hard link repeats a member; any other link counts as an empty file
                files[member.name] = files.get(member.linkname, (0, 0)) if member.islnk() else (0, 0)
        # tarfile takes a missing or damaged header for the end.
        is_whole = read(tar.offset, tarfile.BLOCKSIZE, tarfile.BLOCKSIZE) == bytes(tarfile.BLOCKSIZE)
    require(is_whole, f"{name} is damaged or cut off: the end of the tar archive is missing.")
    limits.check_unpacked(sum(size for _, size in files.values()), file.seek(0, io.SEEK_END))
    return _tidied([Entry(_parts(path), at[1], partial(read, *at)) for path, at in files.items()])


class _ShortReads:
    """A file that refuses long reads, because tarfile loads a header of whatever size it claims."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell

    def read(self, count: int) -> bytes:
        limits.check(count, limits.MIB, "bytes in a tar header")
        return self._file.read(count)


def _parts(path: str) -> tuple[str, ...]:
    return tuple(
        part for part in map(tidy, path.replace("\\", "/").split("/")) if part not in ("", ".", "..")
    )


def _tidied(entries: list[Entry]) -> list[Entry]:
    """Without what operating systems and editors leave behind, and in an order that no archiver affects."""
    # A folder that holds everything may be hidden, as .cache is.
    levels = zip(*{entry.parts[:-1] for entry in entries}, strict=False)
    wrappers = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    kept = (e for e in entries if e.parts and not any(map(_CLUTTER.fullmatch, e.parts[wrappers:])))
    return sorted(kept, key=lambda entry: entry.parts)
