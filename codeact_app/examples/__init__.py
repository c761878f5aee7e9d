"""What a first start sets up, so that there is something to try."""


def install() -> None:
    # Imported late, so that the tools and prompts in this package need no Django set-up.
    from codeact_app.examples import installation

    installation.install()
