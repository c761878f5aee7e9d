from django.apps import AppConfig


class CodeActConfig(AppConfig):
    name = "codeact_app"
    verbose_name = "Configuration"
    default_auto_field = "django.db.models.BigAutoField"
