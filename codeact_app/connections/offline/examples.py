"""The example agent's prompts, and the script that the offline connection proposes for each."""

import re
from collections.abc import Sequence
from pathlib import Path

# The sample files that the scripts read, and the endings of the uploads that are read in their place.
_SAMPLES = {
    "/sales/sales.csv": ("",),
    "/sales/month-end/bank.csv": (".csv", ".tsv", ".txt"),
    "/sales/month-end/ledger.xlsx": (".xlsx", ".xls", ".ods"),
    "/sales/month-end/invoices.zip": (".zip",),
}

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
    "Reconcile my bank CSV, ledger workbook and zip of invoices (or the samples), "
    "and give me an exceptions workbook and a PDF report": ["month_end"],
}


def script_for(prompt: str, uploads: Sequence[str] = ()) -> str | None:
    """A script that reads the sample reads the uploaded files instead, if there are any."""
    parts = next((parts for known, parts in SCRIPTS.items() if _words(known) == _words(prompt)), None)
    if parts is None:
        return None
    folder = Path(__file__).parent / "scripts"
    script = "\n".join((folder / f"{part}.txt").read_text(encoding="utf-8") for part in parts)
    return "\n".join(each for line in script.splitlines() for each in _for_uploads(line, uploads))


def _for_uploads(line: str, uploads: Sequence[str]) -> list[str]:
    """One line for each file, so that the approval card can name them all."""
    sample = next((path for path in _SAMPLES if f'"{path}"' in line), None)
    if not (sample and uploads):
        return [line]
    fitting = [path for path in uploads if path.lower().endswith(_SAMPLES[sample])]
    return [line.replace(f'"{sample}"', repr(path)) for path in fitting]


def _words(prompt: str) -> list[str]:
    return re.findall(r"\w+", prompt.lower())
