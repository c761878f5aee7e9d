"""The example agent's prompts, and the script that the offline connection proposes for each."""

import re
from collections.abc import Sequence
from pathlib import Path

SAMPLE = "/sales/sales.csv"

SCRIPTS = {
    "Refund every order that was returned this month": ["refunds"],
    "Fetch all users, find admins, multiply 7*(3*2), "
    "and print the users, admins, and multiplication result": ["users"],
    "Turn the sales CSV into a report file with revenue by region": ["sales_totals", "sales_report"],
    "Email each admin a reminder to review this week's runs": ["reminders"],
    "Total my uploaded table (or the sample sales) by region, draw a chart and save an Excel workbook": [
        "sales_totals",
        "sales_chart",
    ],
}


def script_for(prompt: str, uploads: Sequence[str] = ()) -> str | None:
    """A script that reads the sample reads the uploaded files instead, if there are any."""
    parts = next((parts for known, parts in SCRIPTS.items() if _words(known) == _words(prompt)), None)
    if parts is None:
        return None
    folder = Path(__file__).parent / "scripts"
    script = "\n".join((folder / f"{part}.txt").read_text(encoding="utf-8") for part in parts)
    # One line for each file, so that the approval card can name them all.
    return "\n".join(
        line.replace(f'"{SAMPLE}"', repr(path)) if uploads else line
        for line in script.splitlines()
        for path in (uploads if uploads and SAMPLE in line else [SAMPLE])
    )


def _words(prompt: str) -> list[str]:
    return re.findall(r"\w+", prompt.lower())
