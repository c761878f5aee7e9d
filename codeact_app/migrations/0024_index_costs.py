from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('codeact_app', '0023_index_runs_cut_short'),
    ]

    operations = [
        migrations.AddIndex(
            model_name='tally',
            index=models.Index(condition=models.Q(('measure', 'cost')), fields=['span', 'day'], name='tally_costs'),
        ),
    ]
