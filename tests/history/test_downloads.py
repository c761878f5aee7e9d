import io
import os
import zipfile
from urllib.parse import unquote

import pytest
from django.core.files.storage import default_storage

from codeact_app.storage import blobs
from dashboard.web import downloads


def test_a_download_is_streamed_in_pieces_with_its_length(site, add_file, chunks):
    content = os.urandom(2 * downloads.CHUNK_BYTES + 1)
    response = site.get(f"/artifacts/{add_file('/output/data.bin', content).id}/download/")
    pieces = chunks(response)
    assert len(pieces) == 3 and b"".join(pieces) == content
    assert response["Content-Length"] == str(len(content))


@pytest.mark.parametrize(
    ("name", "disposition"),
    [
        ("report.csv", 'filename="report.csv"'),
        ("売上 März.csv", "filename*=utf-8''売上 März.csv"),
        ('a"; x="b.txt', r'filename="a\"; x=\"b.txt"'),
        ("two\r\nlines\n", 'filename="two__lines_"'),
        ("..\\up.txt", 'filename=".._up.txt"'),
        ("photo\u202egnp.exe", 'filename="photo_gnp.exe"'),
    ],
)
def test_a_download_keeps_its_name_as_text(site, add_file, name, disposition):
    response = site.get(f"/artifacts/{add_file(f'/output/{name}', 'x').id}/download/")
    assert unquote(response["Content-Disposition"]) == f"attachment; {disposition}"


def test_html_and_svg_are_never_served_as_pages(site, add_file):
    html, svg = add_file("/output/a.html", "<script></script>"), add_file("/output/a.SVG", "<svg/>")
    responses = [site.get(f"/artifacts/{html.id}/download/"), site.get(f"/artifacts/{svg.id}/image/")]

    assert [each["Content-Type"] for each in responses] == ["application/octet-stream", "image/svg+xml"]
    for response in responses:
        assert response["Content-Disposition"].startswith("attachment")
        assert response["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
        assert response["X-Content-Type-Options"] == "nosniff"
    assert site.get(f"/artifacts/{html.id}/image/").status_code == 404


def test_the_zip_holds_the_last_version_of_each_file_that_is_left(site, run, add_file, chunks):
    add_file("/input/売上.csv", "uploaded", kind="uploaded")
    add_file("/output/report.md", "draft")
    add_file("/output/report.md", "final")
    add_file("/output/empty", "")
    add_file("/output/scratch", "temporary")
    add_file("/output/scratch", kind="deleted")
    add_file("/shared/list.txt", "written")
    add_file("/shared/list.txt", "overwritten by a restore", kind="earlier")

    archive = zipfile.ZipFile(io.BytesIO(b"".join(chunks(site.get(f"/runs/{run.id}/files.zip")))))

    assert {name: archive.read(name) for name in archive.namelist()} == {
        "input/売上.csv": b"uploaded",
        "output/empty": b"",
        "output/report.md": b"final",
        "shared/list.txt": b"written",
    }


def test_zip_entries_stay_in_their_folder_and_never_overwrite_each_other(site, run, add_file, chunks):
    for name in ("..\\..\\x.txt", "A.txt", "a.txt"):
        add_file(f"/output/{name}", name)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(chunks(site.get(f"/runs/{run.id}/files.zip")))))
    assert archive.namelist() == ["output/.._.._x.txt", "output/A.txt", "output/a (2).txt"]


def test_a_large_zip_is_sent_as_it_is_made(site, run, add_file, chunks):
    add_file("/output/large.bin", os.urandom(6 * downloads.CHUNK_BYTES))
    assert max(map(len, chunks(site.get(f"/runs/{run.id}/files.zip")))) < 2 * downloads.CHUNK_BYTES


def test_content_that_is_not_there_is_explained_before_any_byte_is_sent(site, run, add_file):
    assert "no files" in site.get(f"/runs/{run.id}/files.zip").text
    deleted, lost = add_file("/output/a", kind="deleted"), add_file("/output/b", "b")
    default_storage.delete(blobs.blob_name(lost.sha256))

    assert "was deleted" in site.get(f"/artifacts/{deleted.id}/download/").text
    for url in (f"/artifacts/{lost.id}/download/", f"/artifacts/{lost.id}/", f"/runs/{run.id}/files.zip"):
        assert "missing from storage" in site.get(url).text


def test_files_and_exports_are_closed_to_those_who_cannot_see_the_run(
    client, signed_in, requester, run, add_file
):
    file, outsider = add_file("/output/a.png", "a"), signed_in(requester)
    urls = [f"/artifacts/{file.id}/{tail}" for tail in ("", "download/", "image/")]
    urls += [f"/runs/{run.id}/{tail}" for tail in ("files.zip", "export.json", "export.md")]
    for url in urls:
        assert (client.get(url).status_code, outsider.get(url).status_code) == (302, 404), url
