"""Monty with nothing of ours around it, as the judge of what it can do."""

from pydantic_monty import MontyError


def run(pool, code, **options):
    with pool.checkout() as session:
        return session.feed_run(code, print_callback=lambda *_: None, **options)


def failure(pool, code, **options):
    """The error's text, or None if the code ran."""
    try:
        run(pool, code, **options)
    except MontyError as error:
        return str(error)
    return None
