from django.db import migrations


def name_proposed_scripts(apps, schema_editor):
    """0.1.0 stored a script that nobody had been asked about yet as approved."""
    executions = apps.get_model("codeact_app", "Execution").objects
    executions.filter(status="approved", capabilities=None, started_at=None).update(status="proposed")


class Migration(migrations.Migration):
    dependencies = [("codeact_app", "0010_ledger_and_repeats")]
    operations = [migrations.RunPython(name_proposed_scripts)]
