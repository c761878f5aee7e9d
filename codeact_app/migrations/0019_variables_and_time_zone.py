import codeact_app.models.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('codeact_app', '0018_fill_and_seal_the_ledger'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='time_zone',
            field=models.CharField(default='', max_length=64),
        ),
        migrations.CreateModel(
            name='KeptVariables',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('inventory', codeact_app.models.fields.JsonText()),
                ('details', codeact_app.models.fields.JsonText()),
                ('dump', models.BinaryField()),
                ('saved_at', models.DateTimeField()),
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='variables', to='codeact_app.run')),
            ],
        ),
    ]
