"""Keeps the timelines of long runs, so that a live update reads only the events that are new.

Events are only ever appended, so a kept timeline can be behind, but never wrong.
"""

import json
import threading
from collections import OrderedDict

from codeact_app.models import Run
from codeact_app.runs import events
from dashboard.timeline.folding import Timeline

# Both count characters of stored events. A run under the first folds in about a millisecond.
WORTH_KEEPING = 50_000
ROOM = 8_000_000

_kept: OrderedDict[str, tuple[Timeline, int]] = OrderedDict()  # The latest used comes last.
_lock = threading.Lock()


def timeline_of(run: Run) -> Timeline:
    """Stops at the row's own last event, so that the header and the blocks show the same moment."""
    timeline, size = _kept.get(run.id) or (Timeline(), 0)
    if timeline.seq > run.last_seq:  # Another request has got further since this row was read.
        run.refresh_from_db()
    if timeline.seq < run.last_seq:
        # Cut here, not by `limit`: each distinct limit would compile a statement of its own.
        encoded = events.read_encoded(run.id, timeline.seq)[: run.last_seq - timeline.seq]
        timeline = timeline.continued(json.loads(f"[{','.join(encoded)}]"))
        size += sum(map(len, encoded))
    if size >= WORTH_KEEPING:
        _keep(run.id, timeline, size)
    return timeline


def _keep(run_id: str, timeline: Timeline, size: int) -> None:
    with _lock:
        _kept[run_id] = timeline, size
        _kept.move_to_end(run_id)
        used = sum(size for _, size in _kept.values())
        while used > ROOM and len(_kept) > 1:
            _, (_, freed) = _kept.popitem(last=False)
            used -= freed
