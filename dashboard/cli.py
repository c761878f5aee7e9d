"""The `codeact` command."""

import os


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    from django.core.management import execute_from_command_line

    execute_from_command_line()
