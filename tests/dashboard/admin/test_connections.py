import pytest
from django.contrib.auth.models import Group

from codeact_app.configuration import SECTIONS
from codeact_app.connections.presets import PRESETS
from codeact_app.errors import Invalid
from codeact_app.models import Agent, Connection, GroupBudget
from tests.dashboard.admin.helpers import apply, page_of, submit
from tests.support.model_server import ModelServer


def test_each_preset_needs_only_a_model(panel):
    for name, preset in PRESETS.items():
        own = {} if "endpoint" in preset.table else {"endpoint": "https://resource.invalid"}
        submit(panel, f"/admin/connections/add/?preset={name}", model="m", **own)
        row = Connection.objects.get(name=name)
        assert {key: getattr(row, key) for key in preset.table} == preset.table


def test_the_test_sends_an_agent_s_own_instructions_and_tools(panel):
    with ModelServer() as server:
        apply(f"""
            [connections.claude]
            kind = "anthropic"
            endpoint = "{server.url}"
            model = "scripted"
            [tools.compute]
            kind = "python"
            function = "codeact_app.examples.tools:compute"
            [agents.support]
            connection = "claude"
            instructions = "Answer in verse."
            tools = ["compute"]
        """)
        assert (
            "The test passed" in submit(panel, page_of(Connection.objects.get(name="claude")), _test="").text
        )
    assert all("in verse" in str(each.body) and "`compute`" in str(each.body) for each in server.requests)
    assert len(server.requests) == 2


def test_anthropic_has_a_default_endpoint(db):
    apply('[connections.claude]\nkind = "anthropic"\nmodel = "m"\ncached_input_price = 0.3')
    assert Connection.objects.get(name="claude").endpoint == "https://api.anthropic.com"


def test_a_group_s_budget_is_set_by_file_or_form_and_can_be_zero_or_gone(panel):
    apply("[groups.finance]\nmonthly_budget = 200")
    group = Group.objects.get(name="finance")
    assert SECTIONS["groups"].dump(group) == {"monthly_budget": 200}
    submit(panel, page_of(group), monthly_budget="0")
    assert SECTIONS["groups"].dump(group) == {"monthly_budget": 0}
    submit(panel, page_of(group), monthly_budget="")
    assert not GroupBudget.objects.exists()
    with pytest.raises(Invalid, match="monthly_budget"):
        apply("[groups.finance]\nmonthly_budget = -1")


def test_an_agent_s_budget_warns_while_its_connection_has_no_prices(db):
    toml = '[connections.c]\nkind = "anthropic"\nmodel = "m"\n{}\n'
    toml += '[agents.a]\nconnection = "c"\nmonthly_budget = 200'
    assert "stops nothing" in apply(toml.format(""))[-1].warnings[0]
    assert apply(toml.format("input_price = 3"))[-1].warnings == []
    assert Agent.objects.get().monthly_budget == 200
