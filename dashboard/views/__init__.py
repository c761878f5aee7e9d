"""Pages. They read through codeact_app.permissions and change state through actions."""
