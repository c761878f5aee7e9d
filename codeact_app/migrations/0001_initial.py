import codeact_app.models.fields
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=64, unique=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                ("description", models.CharField(blank=True, max_length=300)),
                ("instructions", models.TextField(blank=True)),
                ("example_prompts", models.JSONField(blank=True, default=list)),
                (
                    "approval_mode",
                    models.CharField(
                        choices=[("always_require", "Always ask"), ("never_require", "Never ask")],
                        default="always_require",
                        max_length=16,
                    ),
                ),
                (
                    "required_approvals",
                    models.PositiveSmallIntegerField(
                        default=1, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                ("allow_self_approval", models.BooleanField(default=True)),
                (
                    "approval_expiry_seconds",
                    models.PositiveIntegerField(
                        default=604800, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                ("resource_limits", models.JSONField(blank=True, default=dict)),
                ("legacy_encoding", models.CharField(default="cp1252", max_length=32)),
                ("include_detailed_errors", models.BooleanField(default=False)),
                (
                    "max_executions",
                    models.PositiveIntegerField(
                        default=25, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "max_tokens",
                    models.PositiveIntegerField(
                        default=1000000, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "max_active_seconds",
                    models.PositiveIntegerField(
                        default=1800, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "max_disk_bytes",
                    models.PositiveBigIntegerField(
                        default=1073741824, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", codeact_app.models.fields.AnyText()),
                ("action", models.CharField(max_length=16)),
                ("kind", models.CharField(max_length=32)),
                ("name", codeact_app.models.fields.AnyText()),
                ("before", codeact_app.models.fields.JsonText(null=True)),
                ("after", codeact_app.models.fields.JsonText(null=True)),
            ],
            options={
                "verbose_name_plural": "audit log",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=64, unique=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("foundry", "Microsoft Foundry"),
                            ("openai", "OpenAI-compatible (Responses)"),
                            ("openai-chat", "OpenAI-compatible (Chat Completions)"),
                            ("offline", "Offline (scripted, not a model)"),
                        ],
                        max_length=16,
                    ),
                ),
                ("endpoint", models.CharField(blank=True, max_length=500)),
                ("model", models.CharField(blank=True, max_length=200)),
                (
                    "credential",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("azure-cli", "Azure CLI sign-in"),
                            ("managed-identity", "Managed identity"),
                            ("service-principal", "Service principal"),
                        ],
                        max_length=20,
                    ),
                ),
                ("tenant_id", models.CharField(blank=True, max_length=100)),
                ("client_id", models.CharField(blank=True, max_length=100)),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
                ("options", models.JSONField(blank=True, default=dict)),
                ("fenced_code", models.BooleanField(default=False)),
                (
                    "input_price",
                    models.FloatField(default=0, validators=[django.core.validators.MinValueValidator(0)]),
                ),
                (
                    "output_price",
                    models.FloatField(default=0, validators=[django.core.validators.MinValueValidator(0)]),
                ),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Execution",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=codeact_app.models.fields.new_id,
                        editable=False,
                        max_length=23,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("call_id", codeact_app.models.fields.AnyText()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("approved", "Approved"),
                            ("executing", "Executing"),
                            ("paused", "Paused"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("invalid", "Invalid"),
                            ("rejected", "Rejected"),
                            ("interrupted", "Interrupted"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=12,
                    ),
                ),
                ("code", codeact_app.models.fields.AnyText()),
                ("proposed_code", codeact_app.models.fields.AnyText(null=True)),
                ("summary", codeact_app.models.fields.JsonText(null=True)),
                ("capabilities", codeact_app.models.fields.JsonText(null=True)),
                ("scope", codeact_app.models.fields.JsonText(null=True)),
                ("pause", models.BinaryField(null=True)),
                ("held", codeact_app.models.fields.JsonText(default=list)),
                ("allowance_used", codeact_app.models.fields.JsonText(default=dict)),
                ("output_chars", models.PositiveBigIntegerField(default=0)),
                ("result", codeact_app.models.fields.AnyText(default="")),
                ("reported", models.BooleanField(default=False)),
                ("unsalvaged", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("seconds", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Mount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=64, unique=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                ("host_path", models.CharField(max_length=1000)),
                ("mount_path", models.CharField(max_length=200)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("read-only", "Read-only"),
                            ("read-write", "Read-write"),
                            ("overlay", "Overlay (writes vanish when the script ends)"),
                        ],
                        default="read-only",
                        max_length=16,
                    ),
                ),
                ("write_bytes_limit", models.PositiveBigIntegerField(blank=True, null=True)),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Receiver",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=64, unique=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("email", "Email"),
                            ("webhook", "Signed webhook"),
                            ("slack", "Slack"),
                            ("teams", "Microsoft Teams"),
                        ],
                        max_length=16,
                    ),
                ),
                ("to", models.JSONField(blank=True, default=list)),
                ("url", models.CharField(blank=True, max_length=1000)),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
                ("on_waiting", models.BooleanField(default=True)),
                ("on_expiring", models.BooleanField(default=True)),
                ("on_failed", models.BooleanField(default=True)),
                ("agent_ids", models.JSONField(blank=True, default=list, editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("scanned_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "verbose_name": "notification receiver",
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "requester_id",
                        "span",
                        "day",
                        "measure",
                        "agent_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("requester_id", models.BigIntegerField()),
                ("span", models.PositiveSmallIntegerField(choices=[(0, "Ever"), (1, "Day"), (7, "Week")])),
                ("day", models.DateField()),
                ("measure", models.CharField(max_length=210)),
                ("agent_id", models.BigIntegerField()),
                ("value", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Tool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=64, unique=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("python", "Python function"),
                            ("http", "HTTP"),
                            ("sql", "SQL (read-only)"),
                            ("mcp", "MCP server"),
                        ],
                        max_length=16,
                    ),
                ),
                ("description", models.TextField(blank=True)),
                (
                    "approval_mode",
                    models.CharField(
                        choices=[("always_require", "Always ask"), ("never_require", "Never ask")],
                        default="always_require",
                        max_length=16,
                    ),
                ),
                ("read_only", models.BooleanField(default=False)),
                (
                    "timeout_seconds",
                    models.FloatField(
                        default=60, validators=[django.core.validators.MinValueValidator(0.01)]
                    ),
                ),
                (
                    "max_result_bytes",
                    models.PositiveIntegerField(
                        default=10485760, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                ("config", models.JSONField(blank=True, default=dict)),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                    ),
                ),
                ("email", models.EmailField(blank=True, max_length=254)),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("admin", "Admin: configures, and does all that an operator does"),
                            ("operator", "Operator: starts runs and decides approvals"),
                            ("requester", "Requester: starts runs and sees only their own"),
                            ("viewer", "Viewer: reads all runs"),
                        ],
                        max_length=16,
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="active")),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("groups", models.ManyToManyField(blank=True, related_name="members", to="auth.group")),
            ],
            options={
                "verbose_name": "person",
                "verbose_name_plural": "people",
                "ordering": ["username"],
            },
        ),
        migrations.CreateModel(
            name="AgentGroup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="group_links",
                        to="codeact_app.agent",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agent_links",
                        to="auth.group",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="groups",
            field=models.ManyToManyField(
                blank=True, related_name="agents", through="codeact_app.AgentGroup", to="auth.group"
            ),
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(blank=True, max_length=100)),
                ("sha256", models.CharField(editable=False, max_length=64, unique=True)),
                ("hint", models.CharField(editable=False, max_length=16)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("revoked_at", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=codeact_app.models.fields.new_id,
                        editable=False,
                        max_length=23,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("code", "Code"), ("call", "Call"), ("file", "File")], max_length=4
                    ),
                ),
                ("key", codeact_app.models.fields.AnyText()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("cancelled", "Cancelled"),
                            ("superseded", "Superseded"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("subject", codeact_app.models.fields.JsonText()),
                ("capabilities", codeact_app.models.fields.JsonText()),
                ("digest", models.CharField(max_length=64)),
                ("required", models.PositiveSmallIntegerField(default=1)),
                ("votes", codeact_app.models.fields.JsonText(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(null=True)),
                ("decided_by", codeact_app.models.fields.AnyText(default="")),
                (
                    "decided_via",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("person", "Person"),
                            ("rule", "Rule"),
                            ("grant", "Grant"),
                            ("allowance", "Allowance"),
                            ("expiry", "Expiry"),
                            ("system", "System"),
                        ],
                        max_length=10,
                    ),
                ),
                ("reason", codeact_app.models.fields.AnyText(default="")),
                ("allowance", models.PositiveIntegerField(default=0)),
                (
                    "decider",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "execution",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approvals",
                        to="codeact_app.execution",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="connection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agents",
                to="codeact_app.connection",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="mounts",
            field=models.ManyToManyField(blank=True, related_name="agents", to="codeact_app.mount"),
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=codeact_app.models.fields.new_id,
                        editable=False,
                        max_length=23,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("agent_name", models.CharField(max_length=64)),
                ("requester_name", models.CharField(max_length=150)),
                ("prompter_ids", codeact_app.models.fields.JsonText(default=list)),
                ("scripted", models.BooleanField(default=False)),
                ("title", codeact_app.models.fields.AnyText()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("answer", codeact_app.models.fields.AnyText(default="")),
                ("error", codeact_app.models.fields.AnyText(default="")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("status_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("idempotency_key", models.CharField(max_length=64, null=True)),
                ("request_digest", models.CharField(default="", max_length=64)),
                ("last_seq", models.PositiveIntegerField(default=0)),
                ("indexed_seq", models.PositiveIntegerField(default=0)),
                ("epoch", models.PositiveIntegerField(default=0)),
                ("heartbeat_at", models.DateTimeField(null=True)),
                ("turn", models.PositiveIntegerField(default=0)),
                ("turn_seq", models.PositiveIntegerField(default=0)),
                ("execution_count", models.PositiveIntegerField(default=0)),
                ("grants", codeact_app.models.fields.JsonText(default=list)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("cost", models.FloatField(default=0)),
                ("active_seconds", models.FloatField(default=0)),
                ("disk_bytes", models.PositiveBigIntegerField(default=0)),
                ("budget_base", codeact_app.models.fields.JsonText(default=dict)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="codeact_app.agent",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("data", codeact_app.models.fields.JsonText()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="codeact_app.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="execution",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="executions",
                to="codeact_app.run",
            ),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run", "seq", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("type", models.CharField(max_length=32)),
                ("at", models.CharField(max_length=32)),
                ("data", codeact_app.models.fields.JsonText()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="codeact_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("approval.waiting", "Waiting"),
                            ("approval.expiring", "Expiring"),
                            ("run.failed", "Failed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("key", models.CharField(max_length=40)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("tried_at", models.DateTimeField(null=True)),
                ("error", codeact_app.models.fields.AnyText(default="")),
                (
                    "approval",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="codeact_app.approval",
                    ),
                ),
                (
                    "receiver",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="codeact_app.receiver",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="codeact_app.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Artifact",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=codeact_app.models.fields.new_id,
                        editable=False,
                        max_length=23,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("uploaded", "Uploaded"),
                            ("written", "Written"),
                            ("earlier", "Earlier"),
                            ("deleted", "Deleted"),
                        ],
                        max_length=8,
                    ),
                ),
                ("path", codeact_app.models.fields.AnyText()),
                ("shared_root", codeact_app.models.fields.AnyText(default="")),
                ("mount_path", codeact_app.models.fields.AnyText()),
                ("size", models.PositiveBigIntegerField(default=0)),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "execution",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="artifacts",
                        to="codeact_app.execution",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="artifacts",
                        to="codeact_app.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="approval",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="approvals", to="codeact_app.run"
            ),
        ),
        migrations.CreateModel(
            name="RunDigest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("run_id", models.CharField(max_length=23, unique=True)),
                ("day", models.DateField()),
                ("tallied", codeact_app.models.fields.JsonText(default=dict)),
                ("words", models.TextField(default="")),
            ],
            options={
                "indexes": [models.Index(fields=["id", "run_id"], name="digest_run")],
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=64, unique=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="codeact_app.agent",
                    ),
                ),
                (
                    "readable_mounts",
                    models.ManyToManyField(blank=True, related_name="reading_rules", to="codeact_app.mount"),
                ),
                (
                    "writable_mounts",
                    models.ManyToManyField(blank=True, related_name="writing_rules", to="codeact_app.mount"),
                ),
                ("tools", models.ManyToManyField(blank=True, related_name="rules", to="codeact_app.tool")),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AgentTool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "description_format",
                    models.CharField(
                        choices=[("compact", "Compact"), ("json", "Full JSON Schema")],
                        default="compact",
                        max_length=8,
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_links",
                        to="codeact_app.agent",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agent_links",
                        to="codeact_app.tool",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="tools",
            field=models.ManyToManyField(
                blank=True, related_name="agents", through="codeact_app.AgentTool", to="codeact_app.tool"
            ),
        ),
        migrations.CreateModel(
            name="ToolUse",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run", "tool", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("tool", models.CharField(max_length=200)),
                ("calls", models.PositiveIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_uses",
                        to="codeact_app.run",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="agentgroup",
            constraint=models.UniqueConstraint(fields=("agent", "group"), name="group_once_per_agent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "id"], name="run_by_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "failed")), fields=["status", "status_at"], name="run_failures"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "id"], name="run_by_agent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["requester", "id"], name="run_by_requester"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["created_at", "id"], name="run_by_start"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("last_seq__gt", models.F("indexed_seq"))),
                fields=["id"],
                name="run_unindexed",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__isnull", False)),
                fields=("requester", "idempotency_key"),
                name="one_run_per_idempotency_key",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("unsalvaged", True)), fields=["ended_at"], name="unsalvaged"
            ),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="execution_numbers"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["receiver", "due_at"], name="delivery_by_due"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["receiver", "tried_at"], name="delivery_by_try"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(fields=("receiver", "event", "key"), name="told_once"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["status", "id"], name="approval_by_status"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["expires_at"], name="approval_expiry"
            ),
        ),
        migrations.AddConstraint(
            model_name="agenttool",
            constraint=models.UniqueConstraint(fields=("agent", "tool"), name="tool_once_per_agent"),
        ),
        migrations.AddIndex(
            model_name="tooluse",
            index=models.Index(fields=["tool", "run"], name="tool_use_by_tool"),
        ),
    ]
