from importlib import import_module

from django.db import migrations, models

_search = import_module("codeact_app.migrations.0003_search")

_ADD = "INSERT INTO codeact_effect_search (rowid, words) VALUES (new.id, new.words);"
_REMOVE = (
    "INSERT INTO codeact_effect_search (codeact_effect_search, rowid, words) "
    "VALUES ('delete', old.id, old.words);"
)
CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE codeact_effect_search USING fts5(words, content='codeact_app_effectwords', "
        "content_rowid='id', detail=none, columnsize=0, tokenize=\"ascii tokenchars '_'\")",
        f"CREATE TRIGGER effect_search_insert AFTER INSERT ON codeact_app_effectwords BEGIN {_ADD} END",
        f"CREATE TRIGGER effect_search_delete AFTER DELETE ON codeact_app_effectwords BEGIN {_REMOVE} END",
        f"CREATE TRIGGER effect_search_update AFTER UPDATE ON codeact_app_effectwords BEGIN {_REMOVE} {_ADD} END",
    ],
    "postgresql": [
        "ALTER TABLE codeact_app_effectwords ADD COLUMN lexemes tsvector GENERATED ALWAYS AS "
        "(array_to_tsvector(string_to_array(words || ' _s' || (id / 16384)::text, ' '))) STORED",
        # Each look-up reads the whole list of pending entries, and one search makes many look-ups.
        "CREATE INDEX codeact_effect_search ON codeact_app_effectwords USING gin (lexemes) "
        "WITH (gin_pending_list_limit = 128)",
    ],
}
DROP = {
    "sqlite": [
        *(f"DROP TRIGGER effect_search_{change}" for change in ("insert", "delete", "update")),
        "DROP TABLE codeact_effect_search",
    ],
    "postgresql": ["ALTER TABLE codeact_app_effectwords DROP COLUMN lexemes"],
}


class Migration(migrations.Migration):

    dependencies = [
        ('codeact_app', '0016_order_and_recorded_bytes'),
    ]

    operations = [
        migrations.CreateModel(
            name='EffectHour',
            fields=[
                ('hour', models.BigIntegerField(primary_key=True, serialize=False)),
                ('first_id', models.BigIntegerField()),
                ('last_id', models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='EffectWords',
            fields=[
                ('id', models.BigIntegerField(primary_key=True, serialize=False)),
                ('words', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Link',
            fields=[
                ('number', models.PositiveBigIntegerField(primary_key=True, serialize=False)),
                ('body', models.TextField()),
                ('mac', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Seal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('run_id', models.CharField(max_length=23)),
                ('kind', models.CharField(choices=[('decision', 'Decision'), ('call', 'Call'), ('outcome', 'Outcome')], max_length=8)),
                ('row_id', models.CharField(max_length=23)),
                ('mac', models.CharField(max_length=64)),
                ('link', models.PositiveBigIntegerField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name='effect',
            name='from_events',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='effect',
            name='indexed',
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name='effect',
            index=models.Index(condition=models.Q(('indexed', False)), fields=['id'], name='effect_unindexed'),
        ),
        migrations.AddIndex(
            model_name='seal',
            index=models.Index(fields=['run_id'], name='seal_by_run'),
        ),
        migrations.AddIndex(
            model_name='seal',
            index=models.Index(condition=models.Q(('link', None)), fields=['id'], name='seal_unlinked'),
        ),
        migrations.RunPython(_search.running(CREATE), _search.running(DROP)),
    ]
