"""Builds small files of each format in memory."""

import io
import tarfile
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from PIL import Image

from colonnade import TableInput

HEADER = "size,town,count,kind\n"
BODY = "1.5,Köln,3,a\n2.25,Bad Ems,,b\n-3,Köln,1200,a\n4.125,Bad Ems,7,b\n"
CLEAN = HEADER + BODY


def encoded(picture, format="PNG", **options):
    picture = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def png(size=(8, 8), colour="red"):
    return encoded(Image.new("RGB", size, colour))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(members, mode="w"):
    """A member is bytes, or the type and target of a link."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, tuple):
                (member.type, member.linkname), data = data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def parquet(columns):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), file)
    return file.getvalue()


def xlsx(merged=(), **sheets):
    """A sheet is a list of rows, or a dict from references such as "B2" to values."""
    members = {
        "xl/workbook.xml": '<workbook xmlns:r="r"><sheets>'
        + "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        + "</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": "<Relationships>"
        + "".join(
            f'<Relationship Id="{name}" Type="a/worksheet" Target="worksheets/{name}.xml"/>'
            for name in sheets
        )
        + "</Relationships>",
        "_rels/.rels": '<Relationships><Relationship Id="w" Type="a/relationships/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
    }
    for name, cells in sheets.items():
        if isinstance(cells, list):
            cells = {
                f"{chr(65 + x)}{y}": cell for y, row in enumerate(cells, 1) for x, cell in enumerate(row)
            }
        xml = "".join(_cell(reference, cell) for reference, cell in cells.items() if cell is not None)
        merges = "".join(f'<mergeCell ref="{span}"/>' for span in merged)
        members[f"xl/worksheets/{name}.xml"] = (
            f"<worksheet><sheetData><row>{xml}</row></sheetData><mergeCells>{merges}</mergeCells></worksheet>"
        )
    return zipped(members)


def ods(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    xml = "".join(
        f"<table:table-row>{''.join(cell.format('' if c is None else c) for c in row)}</table:table-row>"
        for row in rows
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<office:body><table:table table:name="Data">{xml}</table:table></office:body>',
        }
    )


def _cell(reference, cell):
    if isinstance(cell, str):
        return f'<c r="{reference}" t="inlineStr"><is><t>{escape(cell)}</t></is></c>'
    return f'<c r="{reference}" t="{"b" if isinstance(cell, bool) else "n"}"><v>{cell + 0}</v></c>'


def cells_of(table):
    """A table as lists of numbers, category names and None, by column."""
    return {
        column.name: [
            None if np.isnan(value) else value if column.categories is None else column.categories[int(value)]
            for value in values.tolist()
        ]
        for column, values in zip(table.columns, table.values.T, strict=True)
    }


def model_input(dataset):
    return TableInput.learn(dataset.samples, named=True)
