import errno
import sqlite3


def explain_full_disk(error: BaseException | None) -> str | None:
    """A message for people if this error, or one behind it, means that there is no space left."""
    while error is not None:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(error, "sqlstate", None) == "53100"
        ):
            return (
                "The server's disk is full. Free some space, for example with `codeact prune`, and try again."
            )
        error = error.__cause__ or error.__context__
    return None
