"""Who may use each page, endpoint and socket. A route that is not listed here fails the tests."""

from dataclasses import dataclass, field

# The run belongs to `requester`, on an agent limited to a group that has everyone but `outsider`.
ROLES = {
    "admin": "admin",
    "operator": "operator",
    "requester": "requester",
    "viewer": "viewer",
    "other-requester": "requester",
    "outsider": "operator",
    "no-role": "",
}
ANYONE = {*ROLES, "nobody"}
MEMBERS = set(ROLES) - {"no-role"}
READERS = {"admin", "operator", "requester", "viewer"}
OWNERS = READERS - {"viewer"}
STARTERS = OWNERS | {"other-requester"}
DECIDERS = {"admin", "operator"}
ADMINS = {"admin"}
NO_ONE = set()


@dataclass
class Ask:
    """Who gets past the permission checks. Bodies are well formed, but stale, so that state stays put."""

    allowed: set
    method: str = "GET"
    body: dict = field(default_factory=dict)
    ids: dict = field(default_factory=dict)
    destroys: bool = False  # Only those who must be refused send it.


def get(allowed, **ids):
    return [Ask(allowed, ids=ids)]


def post(allowed, ids=None, **body):
    return [Ask(allowed, "POST", body, ids or {})]


ENDED = {"run_id": "{ended}"}
SUCCEEDED = {"execution_id": "{succeeded}"}
STALE = {"decision": "approve", "digest": "0" * 64}
PAGES = {
    "": get(MEMBERS) + post(STARTERS, agent="reporter", prompt="Hello"),
    "runs/": get(MEMBERS),
    "runs/<run_id>/": get(READERS),
    "runs/<run_id>/changes/": get(READERS),
    "runs/<run_id>/output/<execution_id>/": get(READERS),
    "runs/<run_id>/receipt/": get(READERS),
    "runs/<run_id>/receipt.json": get(READERS),
    "runs/<run_id>/export.<format>": get(READERS),
    "runs/<run_id>/files.zip": get(READERS),
    "runs/<run_id>/follow-up/": post(OWNERS, prompt="More"),
    "runs/<run_id>/cancel/": post(OWNERS, ENDED),
    "runs/<run_id>/retry/": post(OWNERS),
    "runs/<run_id>/again/": post(OWNERS, ENDED),
    "runs/<run_id>/withdraw-grant/": post(DECIDERS, grant="ended"),
    "runs/<run_id>/fix/": post(OWNERS),
    "runs/<run_id>/save/<execution_id>/": get(OWNERS, **SUCCEEDED) + post(OWNERS, SUCCEEDED),
    "routines/": get(MEMBERS),
    "routines/<name>/": get(READERS | STARTERS) + post(STARTERS),
    "routines/<name>/change/": get(DECIDERS) + post(DECIDERS),
    "routines/<name>/state/": post(DECIDERS, do="withdraw"),
    "inbox/": get(MEMBERS),
    "effects/": get(MEMBERS),
    "effects/export.csv": get(MEMBERS),
    "overview/": get(MEMBERS),
    "approvals/<approval_id>/": get(READERS),
    "approvals/<approval_id>/decide/": post(DECIDERS, **STALE),
    "approvals/<approval_id>/check/": post(DECIDERS, code="1"),
    "approvals/<approval_id>/plan/": post(READERS),
    "approvals/<approval_id>/preview/": post(DECIDERS),
    "artifacts/<artifact_id>/": get(READERS),
    "artifacts/<artifact_id>/download/": get(READERS),
    "artifacts/<artifact_id>/image/": get(READERS),
    "artifacts/<artifact_id>/pages/<number>/": get(READERS, artifact_id="{pdf}", number="1"),
    "artifacts/<artifact_id>/restore/": post(DECIDERS),
    "api/v1/docs": get(MEMBERS),
    "api/v1/openapi.json": get(MEMBERS),
    "readyz": get(ANYONE),
    "metrics": get(NO_ONE),  # It takes a token of its own.
    "accounts/login/": get(ANYONE),
    "accounts/logout/": get(set(ROLES)),
    "accounts/first-admin/<token>/": get(NO_ONE) + post(NO_ONE),
    "accounts/set-password/<person_id>/<token>/": get(NO_ONE) + post(NO_ONE),
    "accounts/profile/": get(MEMBERS),
    "accounts/profile/password/": post(MEMBERS),
    "accounts/profile/tokens/": post(MEMBERS),
    "accounts/profile/tokens/<token_id>/revoke/": post({"viewer"}),
    "admin/": get(ADMINS),
    "admin/login/": get(NO_ONE),  # Sends everyone to the one sign-in page.
    "admin/people/<pk>/link/": post(ADMINS),
    "admin/agents/<pk>/clients/": get(ADMINS),
    "admin/agents/<pk>/summary/": get(ADMINS),
    "admin/mounts/<pk>/files/": get(ADMINS),
    "admin/tools/import/": get(ADMINS) + post(ADMINS),
    "admin/tools/<pk>/try/": get(ADMINS) + post(ADMINS),
    "admin/tools/<pk>/review/": get(ADMINS, pk="2") + post(ADMINS, {"pk": "2"}),
    "admin/tokens/": get(ADMINS),
    "admin/tokens/<pk>/": get(ADMINS) + post(ADMINS, {"pk": "{token_id}"}),
    "admin/audit/": get(ADMINS),
    "admin/audit/<pk>/": get(ADMINS),
}
EDITABLE = (
    "agents",
    "connections",
    "tools",
    "toolsets",
    "credentials",
    "mounts",
    "rules",
    "policies",
    "notifications",
    "people",
    "groups",
)
for slug in EDITABLE:
    PAGES[f"admin/{slug}/"] = get(ADMINS)
    PAGES[f"admin/{slug}/add/"] = PAGES[f"admin/{slug}/<pk>/"] = get(ADMINS) + post(ADMINS)
    PAGES[f"admin/{slug}/<pk>/delete/"] = [*get(ADMINS), Ask(ADMINS, "POST", destroys=True)]

ENDPOINTS = {
    "api/v1/effects": get(MEMBERS),
    "api/v1/routines": get(MEMBERS),
    "api/v1/routines/<name>/runs": post(STARTERS),
    "api/v1/agents": get(MEMBERS),
    "api/v1/runs": get(MEMBERS) + post(STARTERS, agent="reporter", prompt="Hello"),
    "api/v1/runs/<run_id>": get(READERS),
    "api/v1/runs/<run_id>/events": get(READERS),
    "api/v1/runs/<run_id>/receipt": get(READERS),
    "api/v1/runs/<run_id>/artifacts": get(READERS),
    "api/v1/runs/<run_id>/messages": post(OWNERS, prompt="More"),
    "api/v1/runs/<run_id>/cancel": post(OWNERS, ENDED),
    "api/v1/runs/<run_id>/retry": post(OWNERS),
    "api/v1/approvals": get(MEMBERS),
    "api/v1/approvals/<approval_id>": get(READERS),
    "api/v1/approvals/<approval_id>/decision": post(DECIDERS, **STALE),
    "api/v1/approvals/<approval_id>/withdraw-grant": post(DECIDERS),
    "api/v1/artifacts/<artifact_id>/download": get(READERS),
}
SOCKETS = {"ws/runs/<run_id>/": READERS, "ws/inbox/": MEMBERS}
