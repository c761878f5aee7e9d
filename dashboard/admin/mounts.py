import os
import posixpath
from heapq import nsmallest
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import HttpResponse

from codeact_app.configuration import SECTIONS
from codeact_app.errors import Conflict, NotFound, SetupError
from codeact_app.models import Mount
from codeact_app.models.fields import storable
from codeact_app.storage import mounts
from dashboard.admin import fields
from dashboard.admin.forms import Part, TableForm
from dashboard.admin.pages import ConfigurationAdmin, badge, listed
from dashboard.admin.panel import site

MAX_LISTED = 200


class MountForm(TableForm):
    section = SECTIONS["mounts"]
    layout = [Part("Folder", "name host_path mount_path mode write_bytes_limit")]

    name = fields.name_field("sales")
    host_path = fields.text("Folder on the server", required=True)
    mount_path = fields.text("Path in the sandbox", "Where scripts find it, such as /sales.", required=True)
    mode = fields.choice(
        "Mode", Mount.Mode.choices, "A read-write folder is shared by all runs that have it."
    )
    write_bytes_limit = fields.when(
        "mode",
        *(Mount.Mode.READ_WRITE, Mount.Mode.OVERLAY),
        field=fields.mebibytes("Write limit", "For each script. Leave empty for no limit of its own."),
    )

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        roots = " or ".join(str(root) for root in settings.CODEACT_MOUNT_ROOTS)
        self.fields["host_path"].help_text = f"Under {roots}. CODEACT_MOUNT_ROOTS sets this."


@admin.register(Mount, site=site)
class MountAdmin(ConfigurationAdmin):
    slug, title, noun, position = "mounts", "Mounts", "mount", 40
    about = "Folders on the server that scripts can read or write."
    form_class = MountForm
    edit_template = "admin/mount.html"
    agent_field = "mounts"
    list_display = ["name", "in_the_sandbox", "access", "used_by"]

    def get_urls(self) -> list[Any]:
        return [*super().get_urls(), self.route("<int:pk>/files/", self.files, "files")]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).prefetch_related("agents")

    def in_the_sandbox(self, mount: Mount) -> str:
        return mount.mount_path

    def access(self, mount: Mount) -> str:
        return badge(mount.mode.capitalize(), "warn" if mount.mode == Mount.Mode.READ_WRITE else "")

    def used_by(self, mount: Any) -> str:
        return listed(mount.agents)

    def details(self, row: Mount) -> dict[str, Any]:
        try:
            return {"listing": _listing(row, "")}
        except Conflict as refusal:
            return {"warnings": [str(refusal)]}

    def files(self, request: Any, pk: int) -> HttpResponse:
        mount = self.row(pk)
        listing = _listing(mount, storable(request.GET.get("path", "")))
        return self.show(request, "admin/mount_files.html", mount.name, row=mount, listing=listing)


def _listing(mount: Mount, asked: str) -> dict[str, Any]:
    inside = posixpath.normpath(f"/{asked}").lstrip("/")
    try:
        folder = str(mounts.resolve([mount])[0] / inside)
        if os.path.realpath(folder) != folder or not os.path.isdir(folder):
            raise NotFound("This mount has no such folder.")
        with os.scandir(folder) as found:
            first = nsmallest(MAX_LISTED + 1, found, key=lambda entry: (not _is_folder(entry), entry.name))
        entries = [_entry(entry, inside) for entry in first[:MAX_LISTED]]
    except (SetupError, OSError) as error:
        raise Conflict(str(error)) from None
    return {
        "path": posixpath.join(mount.mount_path, inside).rstrip("/"),
        "parent": posixpath.dirname(inside) if inside else None,
        "entries": entries,
        "more": len(first) > MAX_LISTED,
    }


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _entry(entry: os.DirEntry[str], inside: str) -> dict[str, Any]:
    name = storable(entry.name)
    return {
        "name": name,
        "folder": posixpath.join(inside, name) if _is_folder(entry) else None,
        "link": entry.is_symlink(),
        "size": entry.stat(follow_symlinks=False).st_size,
    }
