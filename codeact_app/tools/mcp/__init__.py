from codeact_app.tools.mcp.config import Config
from codeact_app.tools.kind import Kind

KIND = Kind(
    Config,
    check=lambda config: None,
    functions=lambda spec, config: {},
    may_change_things=lambda config: True,
)
