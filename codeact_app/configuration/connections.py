from codeact_app import connections
from codeact_app.configuration import secrets, values
from codeact_app.configuration.section import Section, Table
from codeact_app.models import Connection


class Connections(Section):
    key = "connections"
    model = Connection
    columns = (
        *("kind", "endpoint", "model", "credential", "tenant_id", "client_id"),
        *(
            "fenced_code",
            "sees_images",
            "context_tokens",
            "input_price",
            "cached_input_price",
            "output_price",
        ),
    )
    other_keys = ("options",)

    def dump_others(self, row: Connection) -> Table:
        return {"options": values.in_order(row.options)}

    def load_others(self, row: Connection, table: Table) -> None:
        row.options = values.mapping("options", table.get("options", {}))
        connections.fill_defaults(row)
        connections.validate(row)

    def secret_names(self, row: Connection) -> list[str]:
        name = connections.secret_name(row)
        return [name] if name else []

    def destination(self, row: Connection) -> str:
        return f"{row.endpoint.rstrip('/')} {row.tenant_id} {row.client_id}"

    def warnings(self, row: Connection) -> list[str]:
        return [
            f"The secret {name} is not set. A server that needs it will refuse this connection."
            for name in secrets.missing(self, row)
        ]
