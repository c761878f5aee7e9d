"""A run's events, folded into the blocks that its page shows. Live and past runs both come through here."""

from codeact_app.engine import events
from codeact_app.models import Run
from dashboard.timeline.folding import Timeline

__all__ = ["Timeline", "timeline_of"]


def timeline_of(run: Run) -> Timeline:
    """Stops at the row's own last event, so that the header and the blocks show the same moment."""
    return Timeline(events.read(run.id, limit=run.last_seq))
