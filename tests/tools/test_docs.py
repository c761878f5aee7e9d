import re
from pathlib import Path

from codeact_app import tools
from codeact_app.actions import configuration as actions
from codeact_app.actions import runs
from codeact_app.configuration import files
from codeact_app.examples import installation
from codeact_app.models import Tool
from codeact_app.runtime.database import db
from tests.support.desk import fenced

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language, page="tools.md"):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"))


def test_the_configuration_examples_apply_and_build(transactional_db, monkeypatch):
    for name in ("SHOP_SECRET", "WAREHOUSE_PASSWORD", "CRM_AUTHORIZATION"):
        monkeypatch.setenv(name, "not-a-real-secret")
    actions.apply(None, files.parse("\n".join(blocks("toml")).encode()))
    built = {function.name for row in Tool.objects.all() for function in tools.build(row)}
    assert built == {"calculate", "refund", "fetch_docs", "warehouse", "orders_of"}


async def test_the_built_in_tools_example_writes_its_files(desk, settings):
    (settings.CODEACT_DATA_DIR / "examples" / ".installed").unlink(missing_ok=True)
    await db(installation.install)
    run = await db(runs.start_run, desk.operator, "example", fenced(blocks("python", "documents.md")[-1]))
    run = await desk.approve(await desk.settle(run))
    assert {artifact.path for artifact in run.artifacts.all()} == {
        "/output/sales.pdf",
        "/output/sales.xlsx",
    }
