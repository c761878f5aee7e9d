from codeact_app.models.artifacts import Artifact
from codeact_app.models.audit import AuditEntry
from codeact_app.models.configuration import (
    Agent,
    AgentGroup,
    AgentTool,
    ApprovalMode,
    Connection,
    Mount,
    Policy,
    Rule,
    Tool,
)
from codeact_app.models.credentials import Credential, Toolset
from codeact_app.models.effects import CapUsage, Effect
from codeact_app.models.executions import Approval, Execution
from codeact_app.models.history import EffectHour, EffectWords, RunDigest, Tally
from codeact_app.models.notifications import Delivery, Receiver
from codeact_app.models.people import ApiToken, Role, Submission, User
from codeact_app.models.proof import Link, Seal
from codeact_app.models.routines import Routine
from codeact_app.models.runs import Event, KeptVariables, Message, Run, ToolUse
from codeact_app.models.spending import GroupBudget, Spending

__all__ = [
    "Agent",
    "AgentGroup",
    "AgentTool",
    "ApiToken",
    "Approval",
    "ApprovalMode",
    "Artifact",
    "AuditEntry",
    "CapUsage",
    "Connection",
    "Credential",
    "Delivery",
    "Effect",
    "EffectHour",
    "EffectWords",
    "Event",
    "Execution",
    "GroupBudget",
    "KeptVariables",
    "Link",
    "Message",
    "Mount",
    "Policy",
    "Receiver",
    "Role",
    "Routine",
    "Rule",
    "Run",
    "RunDigest",
    "Seal",
    "Spending",
    "Submission",
    "Tally",
    "Tool",
    "ToolUse",
    "Toolset",
    "User",
]
