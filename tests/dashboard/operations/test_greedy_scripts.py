"""A real server, under a cap on memory, gives each greedy script its result or a clear refusal."""

import re
import sys

import psutil
import pytest

from tests.builtin_tools.files import workbook
from tests.support import greedy
from tests.support.site import Site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The cap and the memory budget need Linux.")

ROOM_BYTES = 1024 * 1024 * 1024  # Over half of it is for the stacks of the threads that hang.
# Pages have tests of their own, and busy scripts only take time.
CASES = [
    case for case in greedy.cases(workbook(Sales=[["a"], [1]])) if not case.page and "Busy" not in case.title
]


@pytest.mark.timeout(900)
def test_no_greedy_script_takes_the_server_down_or_blocks_its_stop(tmp_path):
    with Site(tmp_path, CODEACT_TOOL_MODULES=greedy.__name__, CODEACT_SANDBOX_MEMORY_MB=1200) as site:
        site.apply(greedy.CONFIGURATION)
        web = site.serve()
        operator = site.person("operator")
        server = psutil.Process(web.pid)
        server.rlimit(psutil.RLIMIT_DATA, (server.memory_info().data + ROOM_BYTES,) * 2)
        waited = False
        for case in sorted(CASES, key=lambda case: "hangs" in case.title):
            for run in [operator.ask(case.agent, case.prompt) for _ in range(min(case.at_once, 3))]:
                if "pause" in case.title and case.expected == "^7$":
                    operator.decide(operator.next_approval(run)).raise_for_status()
                assert operator.ended(run, timeout=240)["status"] == "completed", case.title
                events = operator.events(run)
                assert re.search(case.expected, greedy.outcome_of(events)), case.title
                waited |= any(event["type"] == "execution.waiting_for_memory" for event in events)
        assert waited
        assert "MemoryError" not in web.log
        assert web.stop() == 0
