"""A full-text index over RunDigest.words, which are already split and folded."""

from django.db import migrations

_ADD = "INSERT INTO codeact_search (rowid, words) VALUES (new.id, new.words);"
_REMOVE = "INSERT INTO codeact_search (codeact_search, rowid, words) VALUES ('delete', old.id, old.words);"

CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE codeact_search USING fts5(words, content='codeact_app_rundigest', "
        "content_rowid='id', detail=none, columnsize=0, tokenize=\"ascii tokenchars '_'\")",
        f"CREATE TRIGGER search_insert AFTER INSERT ON codeact_app_rundigest BEGIN {_ADD} END",
        f"CREATE TRIGGER search_delete AFTER DELETE ON codeact_app_rundigest BEGIN {_REMOVE} END",
        "CREATE TRIGGER search_update AFTER UPDATE ON codeact_app_rundigest "
        f"WHEN old.words != new.words BEGIN {_REMOVE} {_ADD} END",
    ],
    "postgresql": [
        "ALTER TABLE codeact_app_rundigest ADD COLUMN lexemes tsvector "
        "GENERATED ALWAYS AS (array_to_tsvector(string_to_array(words, ' '))) STORED",
        "CREATE INDEX codeact_search ON codeact_app_rundigest USING gin (lexemes)",
    ],
}
DROP = {
    "sqlite": [
        *(f"DROP TRIGGER search_{change}" for change in ("insert", "delete", "update")),
        "DROP TABLE codeact_search",
    ],
    "postgresql": ["ALTER TABLE codeact_app_rundigest DROP COLUMN lexemes"],
}


def running(statements):
    def run(apps, editor):
        for statement in statements[editor.connection.vendor]:
            editor.execute(statement, None)

    return run


class Migration(migrations.Migration):
    dependencies = [("codeact_app", "0002_audit_is_append_only")]
    operations = [migrations.RunPython(running(CREATE), running(DROP))]
