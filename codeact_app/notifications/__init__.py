"""Tells receivers that an approval waits or is about to expire, or that a run failed.

What is owed is worked out from the approvals and runs afterwards, so a run never waits for any of it.
"""

from codeact_app.notifications.courier import tick

__all__ = ["tick"]
