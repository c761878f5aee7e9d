from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from codeact_app.monty import MontyExecuteCodeTool


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])  # They never share a day.
async def test_the_model_and_the_sandbox_have_the_date_of_the_zone(zone):
    tool, days = MontyExecuteCodeTool(time_zone=zone), [datetime.now(ZoneInfo(zone)).date()]
    printed = (await tool.execute("from datetime import date\nprint(date.today())")).text.strip()
    told = tool.build_instructions(tools_visible_to_model=False).splitlines()[-1]
    days.append(datetime.now(ZoneInfo(zone)).date())
    assert printed in map(str, days)
    assert any(f"{day:%A %Y-%m-%d} in the user's time zone, {zone}." in told for day in days)


async def test_local_time_follows_summer_time():
    code = "from datetime import datetime\n[datetime(2026, m, 1).astimezone().strftime('%z') for m in (1, 7)]"
    assert (await MontyExecuteCodeTool(time_zone="Europe/Berlin").execute(code)).value == '["+0100", "+0200"]'


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "../etc", "Europe"])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(ValueError, match="such as Europe/Berlin"):
        MontyExecuteCodeTool(time_zone=zone)
