"""Pages. They read through codeact_app.access.permissions and change state through actions."""
