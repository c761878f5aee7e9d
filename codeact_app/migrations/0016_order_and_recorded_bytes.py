from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('codeact_app', '0015_credentials_and_toolsets'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='latest_id',
            field=models.CharField(default='', max_length=23),
        ),
        migrations.AddField(
            model_name='run',
            name='recorded_bytes',
            field=models.PositiveBigIntegerField(default=0),
        ),
    ]
