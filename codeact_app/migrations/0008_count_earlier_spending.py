from django.db import migrations
from django.db.models import DateField, Sum
from django.db.models.functions import TruncMonth


def count_earlier_spending(apps, schema_editor):
    """Earlier turns have no cost of their own, so each run counts in the month of its start."""
    Run, Spending = (apps.get_model("codeact_app", name) for name in ("Run", "Spending"))
    runs = Run.objects.filter(cost__gt=0).annotate(month=TruncMonth("created_at", output_field=DateField()))
    totals = runs.values("month", "agent_id", "requester_id").annotate(total=Sum("cost"))
    Spending.objects.bulk_create(Spending(cost=row.pop("total"), **row) for row in totals)


class Migration(migrations.Migration):
    dependencies = [("codeact_app", "0007_model_costs_and_context")]

    operations = [migrations.RunPython(count_earlier_spending, migrations.RunPython.noop)]
