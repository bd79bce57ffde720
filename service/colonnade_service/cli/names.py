"""Names from the command line, made fit to send."""

from urllib.parse import quote

from colonnade_service.cli.terminal import Exit, fail


def segment(text: str) -> str:
    """Keeps a name within one part of a URL's path."""
    if not text.strip(".") or "/" in text:
        fail(f"{text!r} is not a name or an id.", Exit.USAGE)
    return quote(sendable(text), safe="@")


def sendable(name: str) -> str:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="replace").decode()
