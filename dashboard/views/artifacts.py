"""A run's files: look at one, compare its versions, download it or put it back."""

import posixpath
from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from codeact_app.access import permissions
from codeact_app.actions import restoration
from codeact_app.errors import NotFound
from codeact_app.models import Agent, Artifact, Run
from dashboard.rendering import document_preview, file_preview
from dashboard.web import downloads
from dashboard.web.submissions import once

_VIEWS = {
    ".csv": ["table", "text"],
    ".tsv": ["table", "text"],
    **{suffix: ["table"] for suffix in file_preview.WORKBOOKS},
    ".pdf": ["pages"],
    ".docx": ["document"],
    ".md": ["formatted", "text"],
    ".markdown": ["formatted", "text"],
    **{suffix: ["image"] for suffix in downloads.IMAGE_TYPES},
    ".svg": ["image", "text"],
}


@require_safe
def artifact_page(request: Any, artifact_id: str) -> HttpResponse:
    artifact = permissions.get_artifact(request.user, artifact_id)
    same_path = Artifact.objects.filter(run_id=artifact.run_id, path=artifact.path)
    versions: list[Artifact] = list(same_path.annotate(script=F("execution__number")).order_by("id"))
    place = versions.index(artifact)
    against = request.GET.get("against")
    other = next((each for each in versions if each.id == against), versions[place - 1] if place else None)

    views = _VIEWS.get(file_preview.suffix(artifact), ["text"])
    is_text = "text" in views
    if artifact.kind == Artifact.Kind.DELETED:
        views = []
    if other and is_text:
        views = [*views, "changes"]
    view = next((each for each in (request.GET.get("view"), *views) if each in views), None)
    context = {
        "artifact": versions[place],
        "number": place + 1,
        "versions": versions,
        "views": views,
        "view": view,
        "comparable": is_text,
        "can_restore": permissions.can_decide(request.user) and restoration.is_restorable(artifact),
    }
    try:
        if view == "changes" and other:
            older, newer = sorted((versions.index(other), place))
            context |= _changes(versions[older], versions[newer]) | {"older": older + 1, "newer": newer + 1}
        elif view:
            context |= _preview(artifact, view, request.GET)
    except (file_preview.NoPreview, NotFound) as error:
        context["problem"] = str(error)
    return render(request, "history/artifact.html", context)


def _preview(artifact: Artifact, view: str, query: Any) -> dict[str, Any]:
    downloads.require_content(artifact)
    if not artifact.size:
        raise file_preview.NoPreview("This file is empty.")
    if view == "image":
        return {}
    if view == "pages":
        return {"pdf": document_preview.pdf_page(artifact, query.get("page", ""))}
    if view == "document":
        return {"document": document_preview.docx_start(artifact)}
    if view == "table":
        return {"table": file_preview.first_rows(artifact, _encoding(artifact.run), query.get("sheet"))}
    shown = file_preview.first_lines(artifact, _encoding(artifact.run))
    return {"shown": shown, "links": _links_from(artifact) if view == "formatted" else {}}


def _links_from(document: Artifact) -> dict[str, str]:
    """The pages of the run's files, by each way in which this document may write their paths."""
    links: dict[str, str] = {}
    for file in _latest_files(document.run):
        relative = posixpath.relpath(file.path, posixpath.dirname(document.path))
        links |= dict.fromkeys((file.path, relative, f"./{relative}"), reverse("artifact", args=[file.id]))
    return links


def _changes(older: Artifact, newer: Artifact) -> dict[str, Any]:
    for version in (older, newer):
        if version.kind != Artifact.Kind.DELETED:
            downloads.require_content(version)
    encoding = _encoding(newer.run)
    before, after = (file_preview.whole_text(version, encoding) for version in (older, newer))
    if before != after or older.sha256 == newer.sha256:
        return {"before": before, "after": after}
    if Artifact.Kind.DELETED in (older.kind, newer.kind):
        return {"unseen_change": "One version is an empty file, and in the other the file was deleted."}
    return {"unseen_change": "The text is the same, but it is saved in another encoding."}


def _encoding(run: Run) -> str:
    """The one in which the run's scripts read the file."""
    agent = Agent.objects.filter(id=run.agent_id).values_list("legacy_encoding", flat=True)
    return agent.first() or ""


def _latest_files(run: Run) -> list[Artifact]:
    versions = run.artifacts.exclude(kind__in=(Artifact.Kind.EARLIER, Artifact.Kind.RESTORED)).order_by("id")
    latest = {artifact.path: artifact for artifact in versions}
    return [artifact for _, artifact in sorted(latest.items()) if artifact.kind != Artifact.Kind.DELETED]


@require_safe
def download(request: Any, artifact_id: str) -> StreamingHttpResponse:
    return downloads.attachment(permissions.get_artifact(request.user, artifact_id))


@require_safe
def image(request: Any, artifact_id: str) -> StreamingHttpResponse:
    return downloads.inline_image(permissions.get_artifact(request.user, artifact_id))


@require_safe
def page_image(request: Any, artifact_id: str, number: int) -> HttpResponse:
    """A PDF is drawn on the server, in a helper, so that no script in it runs in anyone's browser."""
    artifact = permissions.get_artifact(request.user, artifact_id)
    downloads.require_content(artifact)
    try:
        return HttpResponse(document_preview.pdf_image(artifact, number), content_type="image/png")
    except file_preview.NoPreview as error:
        raise NotFound(str(error)) from None


@require_safe
def run_zip(request: Any, run_id: str) -> StreamingHttpResponse:
    run = permissions.get_run(request.user, run_id)
    if not (files := _latest_files(run)):
        raise NotFound("This run has no files.")
    return downloads.archive(files, f"run-{run.id}.zip")


@require_POST
@once
def restore(request: Any, artifact_id: str) -> HttpResponse:
    if restoration.restore_artifact(request.user, artifact_id):
        messages.success(request, "Restored. Whatever the file held before is kept as a version below.")
    else:
        messages.info(request, "The file in the mount already has this content.")
    return redirect("artifact", artifact_id)
