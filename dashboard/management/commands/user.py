from typing import Annotated

from django.contrib.auth.models import Group
from django_typer.management import TyperCommand, command
from typer import Argument, Option

from codeact_app.actions import people
from codeact_app.configuration import values
from codeact_app.models import Role, User
from codeact_app.runtime import links

Name = Annotated[str, Argument(help="The name they sign in with.")]


class Command(TyperCommand):
    help = "Add people, and let them back in."
    requires_system_checks: list[str] = []

    @command()
    def add(
        self,
        name: Name,
        role: Annotated[Role, Option(help="What they may do.", case_sensitive=False)],
        email: Annotated[str, Option(help="Their email address.")] = "",
        group: Annotated[list[str] | None, Option(help="A group to put them in. May be repeated.")] = None,
    ) -> None:
        """Add a person, and print a one-time link where they set their password."""
        person, groups = User(username=name, role=role.value, email=email), group or []
        self._print_link(people.save_person(None, person, values.named("group", Group, groups)))

    @command()
    def link(self, name: Name) -> None:
        """Print a new one-time link where a person sets their password."""
        self._print_link(people.find_person(name))

    def _print_link(self, person: User) -> None:
        link = links.absolute(people.password_link(None, person))
        self.stdout.write(f"{person.username} can set a password here, once, within three days:\n{link}")
