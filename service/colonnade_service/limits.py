"""Every limit on input. docs/limits.md lists them for users."""

from colonnade import InputError
from colonnade.inputs import MAX_IMAGE_SIDE

MIB = 2**20
GIB = 2**30

# Requests
MAX_UPLOAD_BYTES = 16 * GIB
MAX_BODY_BYTES = 64 * MIB
MAX_ITEMS = 10_000
MAX_JSON_DEPTH = 32
MAX_REQUEST_PIXELS = 2_000_000_000
MAX_REQUEST_CELLS = 10_000_000

# Archives and compressed files
MAX_ENTRIES = 1_000_000
MAX_UNPACKED_BYTES = 32 * GIB
MAX_COMPRESSION_RATIO = 100
FREELY_UNPACKED_BYTES = 256 * MIB  # up to here any ratio will do

# Pictures
MAX_IMAGE_BYTES = 512 * MIB
MAX_IMAGE_PIXELS = 128_000_000
MAX_IMAGE_SIZE = MAX_IMAGE_SIDE
MAX_ARRAY_BYTES = 8 * GIB

# Tables
MAX_TABLE_BYTES = 4 * GIB
MAX_ROWS = 10_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 250_000_000
MAX_SHEET_CELLS = 25_000_000
SHEET_BYTES_PER_CELL = 128
TEXT_BYTES_PER_CELL = 16
MAX_LINE_LENGTH = 4 * MIB
MAX_CATEGORIES = 1_000

# Labels
MAX_CLASSES = 1_000
MAX_LABEL_LENGTH = 255


class LimitError(InputError):
    """The input is past a stated limit."""


def check(amount: int, limit: int, what: str) -> None:
    """Refuse an `amount` past `limit`. `what` is the thing counted, as in "rows in the table"."""
    if amount > limit:
        raise LimitError(f"Too many {what}: found {amount:,}, and the limit is {limit:,}.")


def check_unpacked(unpacked: int, packed: int) -> None:
    check(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
    if unpacked > max(FREELY_UNPACKED_BYTES, MAX_COMPRESSION_RATIO * packed):
        raise LimitError(
            f"The unpacked size is past the limit of {MAX_COMPRESSION_RATIO} times the file's own size, "
            f"which applies above {FREELY_UNPACKED_BYTES // MIB} MiB. Send the file uncompressed."
        )
