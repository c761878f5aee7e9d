from django.db import models
from django.utils import timezone

from codeact_app.models.executions import Execution
from codeact_app.models.fields import AnyText, id_field
from codeact_app.models.runs import Run


class Artifact(models.Model):
    """One version of a file. Its bytes are in codeact_app.storage.blobs, under `sha256`."""

    class Kind(models.TextChoices):
        UPLOADED = "uploaded"
        WRITTEN = "written"
        EARLIER = "earlier"  # What a shared mount held before it was overwritten or deleted.
        DELETED = "deleted"  # Marks a removal; has no bytes.
        RESTORED = "restored"  # What a person put back into a shared mount.

    id = id_field()
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="artifacts")
    execution = models.ForeignKey(Execution, on_delete=models.CASCADE, null=True, related_name="artifacts")
    kind = models.CharField(max_length=8, choices=Kind.choices)
    path = AnyText()  # The sandbox's.
    shared_root = AnyText(default="")  # In a shared mount: its host folder and its sandbox path.
    mount_path = AnyText()
    size = models.PositiveBigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, db_index=True)
    mode = models.PositiveSmallIntegerField(null=True)  # Its permission bits in the mount, where known.
    restored_by = AnyText(default="")
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]
