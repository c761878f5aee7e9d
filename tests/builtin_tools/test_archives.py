import io
import zipfile

import pytest

from codeact_app.builtin_tools import archives, read_zip, write_zip
from codeact_app.monty import ToolError
from tests.builtin_tools.files import lent


def test_a_zip_is_made_listed_and_read():
    data = write_zip({"發票/A.PDF": b"one", "b.txt": lent("three"), "__MACOSX/._A.PDF": b"clutter"})
    assert read_zip(lent(data), "*.pdf") == [{"name": "發票/A.PDF", "size": 3, "data": b"one"}]
    assert [(each["size"], each["data"]) for each in read_zip(data=data, list_only=True)] == [
        (3, b""),
        (5, b""),
    ]


@pytest.mark.parametrize(
    ("name", "encoding"), [("台北商行發票.pdf", "big5"), ("请款单据.pdf", "utf-8"), ("invoice.pdf", "ascii")]
)
def test_names_are_read_in_the_code_page_that_wrote_them(name, encoding):
    stand_in = "x" * len(name.encode(encoding))
    data = write_zip({stand_in: b""}).replace(stand_in.encode(), name.encode(encoding))
    assert read_zip(data=data)[0]["name"] == name


def test_what_unpacks_to_too_much_is_listed_but_not_read(monkeypatch):
    data = write_zip({"a": bytes(2000), "b": b"small"})
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    with pytest.raises(ToolError, match="list_only=True"):
        read_zip(data=data)
    assert len(read_zip(data=data, list_only=True)) == 2 and read_zip(data=data, pattern="b")


def test_a_file_that_is_larger_than_it_says_is_refused():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bytes(10_000_000))
        archive.infolist()[0].file_size = 10
    with pytest.raises(ToolError, match="damaged"):
        read_zip(data=data.getvalue())


@pytest.mark.parametrize("name", ["../a", "/a", "a\\b", "C:a", "", "a\n"])
def test_a_name_that_could_leave_its_folder_is_refused(name):
    with pytest.raises(ToolError, match="not a safe name"):
        write_zip({name: b""})
