"""The `codeact` command. It imports late, so that `--help` and `--version` answer at once."""

import gc
import os
import sys

COMMANDS = {
    "serve": "Serve the site; on SQLite, run the agents too.",
    "worker": "Run the agents, on PostgreSQL.",
    "apply": "Create or update configuration from a TOML file.",
    "export": "Print the configuration as TOML, without secrets.",
    "user": "Add a person, or give one a new sign-in link.",
    "token": "Create an API token.",
    "rotate-keys": "Encrypt the stored secrets with a new key.",
    "doctor": "Check the installation, and say how to fix what is wrong.",
    "verify": "Check that no stored decision or effect was altered or removed.",
    "backup": "Copy the database, keys and files, also while serving.",
    "prune": "Delete old runs.",
}
# Every other command first creates or migrates the database.
SKIP_MIGRATION = {"doctor", "check", "migrate", "makemigrations", "showmigrations", "sqlmigrate"}
HELP = {"--help", "-h"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    arguments = sys.argv[1:]
    if not arguments or arguments[0] in HELP or arguments == ["help"]:
        print(usage())
    elif arguments in (["--version"], ["version"]):
        from importlib.metadata import version

        print(version("codeact-dashboard"))
    else:
        try:
            run(arguments)
        except KeyboardInterrupt:
            sys.exit(130)
        except Exception as error:
            if "--traceback" in arguments:
                raise
            from dashboard.operations.failures import explain

            sys.exit(f"codeact: {explain(error)}")


def usage() -> str:
    commands = "\n".join(f"  {name:<13}{summary}" for name, summary in COMMANDS.items())
    return (
        f"Usage: codeact COMMAND [OPTIONS]\n\nCommands:\n{commands}\n\n"
        "`codeact COMMAND --help` shows a command's options. Django's own commands work too."
    )


def run(arguments: list[str]) -> None:
    # Start-up makes many objects and almost no garbage.
    gc.disable()
    import asyncio

    import django
    import uvloop
    from django.core.management import ManagementUtility

    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())  # Daphne makes its loop as it is imported.
    django.setup()
    name = arguments[0]
    utility = ManagementUtility(["codeact", *arguments])
    if name == "help":
        utility.fetch_command(arguments[1]).print_help("codeact", arguments[1])
        return
    command = utility.fetch_command(name)
    gc.freeze()
    gc.enable()
    if name not in SKIP_MIGRATION and not HELP.intersection(arguments):
        from dashboard.operations.schema import prepare_database

        prepare_database()
    command.run_from_argv(utility.argv)
