"""Search now reads ł as l, ø as o and so on, so the runs that hold such letters are indexed again."""

from django.db import migrations


def index_again(apps, editor):
    digests = apps.get_model("codeact_app", "RunDigest").objects.filter(words__regex="[łøđðħŧıæœþ]")
    apps.get_model("codeact_app", "Run").objects.filter(id__in=digests.values("run_id")).update(indexed_seq=0)


class Migration(migrations.Migration):
    dependencies = [("codeact_app", "0012_restores_and_notices")]
    operations = [migrations.RunPython(index_again, migrations.RunPython.noop)]
