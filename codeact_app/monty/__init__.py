"""A CodeAct provider for Agent Framework that runs scripts in the Monty sandbox. See docs/provider.md."""

from .checker import CheckResult
from .effects import EffectSummary
from .errors import CodeActError, ToolError, UnreadablePause, UnsafeFile
from .mounts import FileMount, FileMountInput, MountMode
from .provider import MontyCodeActProvider
from .supervision import (
    Allow,
    CallResult,
    FileAccess,
    FileChange,
    Hold,
    HostCall,
    Outcome,
    Pause,
    Preview,
    PreviewChange,
    Refuse,
    ScriptError,
    Supervisor,
    Verdict,
)
from .tool import MontyExecuteCodeTool

__all__ = [
    "Allow",
    "CallResult",
    "CheckResult",
    "CodeActError",
    "EffectSummary",
    "FileAccess",
    "FileChange",
    "FileMount",
    "FileMountInput",
    "Hold",
    "HostCall",
    "MontyCodeActProvider",
    "MontyExecuteCodeTool",
    "MountMode",
    "Outcome",
    "Pause",
    "Preview",
    "PreviewChange",
    "Refuse",
    "ScriptError",
    "Supervisor",
    "ToolError",
    "UnreadablePause",
    "UnsafeFile",
    "Verdict",
]
