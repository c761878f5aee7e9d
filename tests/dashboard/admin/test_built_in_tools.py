from codeact_app.configuration import built_in
from codeact_app.models import Agent, Connection, Tool
from dashboard.admin.agents import AgentForm


def test_a_new_agents_form_has_the_built_in_tools_ticked_and_an_old_ones_does_not(db):
    built_in.add_tools()
    old = Agent.objects.create(name="old", connection=Connection.objects.create(name="c", kind="offline"))
    assert AgentForm()["toolsets"].value() == ["built-in"]
    assert not AgentForm(row=old)["toolsets"].value()


def test_a_registered_built_in_tool_joins_the_set_and_a_namesake_does_not(db):
    for name, module in (("read_table", "codeact_app.builtin_tools"), ("read_zip", "company.files")):
        Tool.objects.create(name=name, kind="python", config={"function": f"{module}:{name}"})
    built_in.add_tools()
    in_set = Tool.objects.filter(toolset__name="built-in")
    assert in_set.get(name="read_table").approval_mode == "always_require"
    assert in_set.get(name="query_tables").read_only and not in_set.filter(name="read_zip").exists()
