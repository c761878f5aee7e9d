"""A run's events, folded into the blocks that its page shows. Live and past runs both come through here."""

from dashboard.timeline.folding import Timeline
from dashboard.timeline.recent import timeline_of

__all__ = ["Timeline", "timeline_of"]
