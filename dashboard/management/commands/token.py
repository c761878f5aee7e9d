from typing import Annotated

from django_typer.management import TyperCommand, command, initialize
from typer import Argument, Option

from codeact_app.actions import people
from codeact_app.models import ApiToken


class Command(TyperCommand):
    requires_system_checks: list[str] = []

    @initialize()
    def tokens(self) -> None:
        """Make API tokens. Revoke them on the profile page or in the admin panel."""

    @command()
    def create(
        self,
        name: Annotated[str, Argument(help="The person whom the token acts as.")],
        label: Annotated[str, Option(help="What the token is for.")] = "",
        days: Annotated[int | None, Option(help="Days until it expires. By default it does not.")] = None,
        scope: Annotated[
            ApiToken.Scope, Option(help="mcp: for an outside agent, which can never approve.")
        ] = ApiToken.Scope.API,
    ) -> None:
        """Print a new API token. It cannot be shown again."""
        self.stdout.write(people.create_token(None, people.find_person(name), label, days, scope))
