"""The database itself refuses to alter or delete an audit entry.

SQLite drops a table's triggers when a migration rebuilds it: such a migration must call `create` again.
"""

from django.db import migrations

TABLE = "codeact_app_auditentry"
MESSAGE = "The audit log is append-only."

# INSERT OR REPLACE deletes without firing delete triggers, hence the third.
SQLITE_TRIGGERS = {
    "audit_no_update": f"BEFORE UPDATE ON {TABLE}",
    "audit_no_delete": f"BEFORE DELETE ON {TABLE}",
    "audit_no_replace": f"BEFORE INSERT ON {TABLE} WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE id = NEW.id)",
}


def create(connection):
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for name, event in SQLITE_TRIGGERS.items():
                cursor.execute(f"CREATE TRIGGER {name} {event} BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END")
            return
        cursor.execute(
            "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END $$"
        )
        cursor.execute(
            f"CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {TABLE} "
            "FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()"
        )


def drop(connection):
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for name in SQLITE_TRIGGERS:
                cursor.execute(f"DROP TRIGGER IF EXISTS {name}")
        else:
            cursor.execute("DROP FUNCTION IF EXISTS audit_refuse() CASCADE")


class Migration(migrations.Migration):
    dependencies = [("codeact_app", "0001_initial")]
    operations = [
        migrations.RunPython(
            lambda apps, editor: create(editor.connection), lambda apps, editor: drop(editor.connection)
        )
    ]
