"""A CodeAct provider for Agent Framework that runs scripts in the Monty sandbox. See docs/provider.md."""

from codeact_app.monty.analysis.checker import CheckResult
from codeact_app.monty.analysis.effects import EffectSummary
from codeact_app.monty.errors import CodeActError, ToolError, UnreadablePause, UnsafeFile
from codeact_app.monty.fs.mounts import FileMount, FileMountInput, MountMode
from codeact_app.monty.provider import MontyCodeActProvider
from codeact_app.monty.supervision import (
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
from codeact_app.monty.tool import MontyExecuteCodeTool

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
