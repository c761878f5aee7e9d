"""DevUI serving upstream's provider. Arguments: port, Foundry endpoint, workspace folder, token."""

import sys

from agent_framework import Agent
from agent_framework_devui import serve
from agent_framework_foundry import FoundryChatClient
from agent_framework_monty import MontyCodeActProvider
from azure.identity import AzureCliCredential

from benchmarks.workload import add, fetch_rows

port, endpoint, workspace, token = sys.argv[1:]
agent = Agent(
    client=FoundryChatClient(project_endpoint=endpoint, model="scripted", credential=AzureCliCredential()),
    name="reporter",
    instructions="You write reports.",
    context_providers=[
        MontyCodeActProvider(
            tools=[add, fetch_rows], approval_mode="always_require", workspace_root=workspace
        )
    ],
    default_options={"store": False},
)
serve(entities=[agent], port=int(port), auth_token=token)
