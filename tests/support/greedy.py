"""Inputs that are short to write and costly to handle. The tests and the benchmark share them."""

import io
import zipfile


def with_many_styles(workbook):
    """A few kilobytes, and 300,000 cell styles."""
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as plain,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as styled,
    ):
        for name in plain.namelist():
            styled.writestr(name, plain.read(name).replace(b"</cellXfs>", b"<xf/>" * 300_000 + b"</cellXfs>"))
    return file.getvalue()
