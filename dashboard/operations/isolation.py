"""How this process isolates scripts, for the start-up line and the doctor."""

from django.conf import settings

from codeact_app.monty.isolation import jail, memory


def describe() -> str:
    if reason := jail.obstacle():
        return f"NOT jailed, because {reason}. Only Monty itself stands between a script and this account."
    budget = settings.CODEACT_SANDBOX_MEMORY_BYTES or memory.budget()
    return f"jailed by Landlock and seccomp (not a VM), sharing {budget >> 20:,} MB of memory"
