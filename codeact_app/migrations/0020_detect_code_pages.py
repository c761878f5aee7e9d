from django.db import migrations, models


def detect(apps, schema_editor):
    """cp1252 was the default, and detection reads it too."""
    apps.get_model("codeact_app", "Agent").objects.filter(legacy_encoding="cp1252").update(legacy_encoding="")


class Migration(migrations.Migration):
    dependencies = [("codeact_app", "0019_variables_and_time_zone")]

    operations = [
        migrations.AlterField(
            model_name="agent", name="legacy_encoding", field=models.CharField(blank=True, max_length=32)
        ),
        migrations.RunPython(detect, migrations.RunPython.noop),
    ]
