import codeact_app.models.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('codeact_app', '0011_name_proposed_scripts'),
    ]

    operations = [
        migrations.AddField(
            model_name='artifact',
            name='mode',
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='artifact',
            name='restored_by',
            field=codeact_app.models.fields.AnyText(default=''),
        ),
        migrations.AddField(
            model_name='delivery',
            name='refused',
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name='delivery',
            name='told_with',
            field=models.CharField(default='', max_length=40),
        ),
        migrations.AddField(
            model_name='receiver',
            name='approver_ids',
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.AlterField(
            model_name='artifact',
            name='kind',
            field=models.CharField(choices=[('uploaded', 'Uploaded'), ('written', 'Written'), ('earlier', 'Earlier'), ('deleted', 'Deleted'), ('restored', 'Restored')], max_length=8),
        ),
        migrations.AlterField(
            model_name='delivery',
            name='event',
            field=models.CharField(choices=[('approval.waiting', 'Waiting'), ('approval.expiring', 'Expiring'), ('run.failed', 'Failed'), ('test', 'Test')], max_length=20),
        ),
        migrations.AlterField(
            model_name='delivery',
            name='run',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='codeact_app.run'),
        ),
    ]
