"""Prints a workbook's data sheet as CSV, one line per row: `workbook_to_csv.py MAX_CELLS MAX_BYTES < FILE`.

It runs as a process of its own, because calamine holds a sheet's whole rectangle and a copy of each
cell's text, and aborts when memory runs out: a small file could end the server.
"""

import csv
import io
import re
import sys
from collections import defaultdict
from collections.abc import Iterator

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal says that the point does not group thousands.
        return text + "0" if text[-4:-3] == "." and abs(cell) < 1000 and "e" not in text else text
    if isinstance(cell, bool):
        return str(cell).upper()
    return re.sub("[\r\n]", " ", str(cell))


def rows_of(sheet: CalamineSheet, has_merges: bool) -> Iterator[list[str]]:
    """A cell that is merged over several rows counts for each of them."""
    merges = defaultdict(list)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        merges[top].append((column - (sheet.start or (0, 0))[1], bottom))
    spanning: dict[int, tuple[int, str]] = {}
    for number, cells in enumerate(sheet.iter_rows()):
        row = list(map(cell_text, cells))
        spanning = {column: span for column, span in spanning.items() if span[0] >= number}
        for column, (_, text) in spanning.items():
            row[column] = text
        spanning |= {c: (bottom, row[c]) for c, bottom in merges.get(number, ()) if 0 <= c < len(row)}
        yield row


def main(max_cells: int, max_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes if hard < 0 else min(max_bytes, hard), hard))
    data = sys.stdin.buffer.read()
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    has_merges = b"META-INF/manifest.xml" not in data  # calamine cannot read those of an ODS
    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=has_merges)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    sizes = {sheet: sheet.height * sheet.width for sheet in sheets if sheet.end}
    if not sizes:
        return
    # The first that is not just a cover page or notes.
    sheet = next(sheet for sheet, size in sizes.items() if size >= max(sizes.values()) / 4)
    if (sheet.total_height + 1) * sheet.width > max_cells:
        raise MemoryError
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows(rows_of(sheet, has_merges))
    if len(sizes) > 1:
        print(f'Read only the sheet "{sheet.name}", of {len(sizes)} sheets with content.', file=sys.stderr)


if __name__ == "__main__":
    try:
        main(*map(int, sys.argv[1:]))
    except Exception as error:
        sys.exit(str(error) or type(error).__name__)
