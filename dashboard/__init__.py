"""The site: pages, API, websockets and the `codeact` command."""
