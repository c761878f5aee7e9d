"""Reads an OpenAPI or Swagger file into the configurations of HTTP tools."""

from codeact_app.tools.openapi.document import MAX_BYTES
from codeact_app.tools.openapi.operations import Api, Operation, read

__all__ = ["MAX_BYTES", "Api", "Operation", "read"]
