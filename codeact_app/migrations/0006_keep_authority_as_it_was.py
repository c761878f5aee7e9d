from django.db import migrations
from django.utils import timezone


def keep_what_rules_allow(apps, schema_editor):
    """Writing used to include deleting and moving."""
    for rule in apps.get_model("codeact_app", "Rule").objects.all():
        rule.deletable_mounts.set(rule.writable_mounts.all())
        rule.movable_mounts.set(rule.writable_mounts.all())


def end_what_inactive_people_hold(apps, schema_editor):
    """Otherwise their sessions, tokens and votes would come back if they were made active."""
    apps.get_model("codeact_app", "User").objects.filter(is_active=False).update(
        access_version=1, deactivations=1
    )
    tokens = apps.get_model("codeact_app", "ApiToken").objects
    tokens.filter(user__is_active=False, revoked_at=None).update(revoked_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("codeact_app", "0005_current_authority")]

    operations = [
        migrations.RunPython(keep_what_rules_allow, migrations.RunPython.noop),
        migrations.RunPython(end_what_inactive_people_hold, migrations.RunPython.noop),
    ]
