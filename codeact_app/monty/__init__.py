"""A CodeAct provider for Agent Framework that runs scripts in the Monty sandbox. See docs/provider.md."""

from codeact_app.monty.analysis.checker import CheckResult
from codeact_app.monty.analysis.effects import EffectSummary
from codeact_app.monty.errors import (
    CodeActError,
    ToolError,
    UnknownOutcome,
    UnreadablePause,
    UnsafeFile,
    UnusableResult,
)
from codeact_app.monty.execution.current_call import idempotency_key, report_outcome
from codeact_app.monty.fs.mounts import FileMount, FileMountInput, MountMode, holding_mount
from codeact_app.monty.prompt.call_report import CallRecord, describe_calls
from codeact_app.monty.provider import MontyCodeActProvider
from codeact_app.monty.schema.paths import InputPath, OutputPath
from codeact_app.monty.supervision import (
    Allow,
    Answer,
    CallOutcome,
    CallResult,
    FileAccess,
    FileChange,
    FileEffect,
    Hold,
    HostCall,
    LookAhead,
    Outcome,
    Pause,
    Preview,
    PreviewChange,
    Refuse,
    ScriptError,
    StandIn,
    Supervisor,
    Verdict,
)
from codeact_app.monty.tool import MontyExecuteCodeTool
from codeact_app.monty.value_encoding import decode_value, encode_value
from codeact_app.monty.variables import Variables

__all__ = [
    "Allow",
    "Answer",
    "CallOutcome",
    "CallRecord",
    "CallResult",
    "CheckResult",
    "CodeActError",
    "EffectSummary",
    "FileAccess",
    "FileChange",
    "FileEffect",
    "FileMount",
    "FileMountInput",
    "Hold",
    "HostCall",
    "InputPath",
    "LookAhead",
    "MontyCodeActProvider",
    "MontyExecuteCodeTool",
    "MountMode",
    "Outcome",
    "OutputPath",
    "Pause",
    "Preview",
    "PreviewChange",
    "Refuse",
    "ScriptError",
    "StandIn",
    "Supervisor",
    "ToolError",
    "UnknownOutcome",
    "UnreadablePause",
    "UnsafeFile",
    "UnusableResult",
    "Variables",
    "Verdict",
    "decode_value",
    "describe_calls",
    "encode_value",
    "holding_mount",
    "idempotency_key",
    "report_outcome",
]
