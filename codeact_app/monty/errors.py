"""The library's exceptions."""


class CodeActError(Exception):
    """The root of every exception that this library defines."""


class ToolError(CodeActError):
    """Raised by a host tool to speak to the model: the script gets this text, unlike any other error's."""


class UnsafeFile(CodeActError, OSError):
    """The path is not a real regular file at every level, or it changed while it was being opened."""


class UnreadablePause(CodeActError):
    """A paused script cannot be loaded. Nothing more of it has run."""


class NoWorker(CodeActError):
    """No sandbox process could be had."""
