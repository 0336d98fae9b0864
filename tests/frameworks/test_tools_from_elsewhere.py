"""MCP servers, toolsets and contexts, in the frameworks that have them."""

import sys

import mcp.client.stdio  # noqa: F401  It keeps the stderr that it first sees, and a test's own has no file behind it.
import pytest

SERVER = """
from mcp.server.mcpserver import MCPServer
from desk.tools import ALL, send_text

server = MCPServer("lockers")
for function in {tools}:
    server.tool()(function)
server.run()
"""


def with_an_mcp_server(project, tools):
    (project.folder / "server.py").write_text(SERVER.format(tools=tools))
    command = {"command": sys.executable, "args": [str(project.folder / "server.py")]}
    project.add("from agents.mcp import MCPServerStdio")
    project.add(f"agent = build([], mcp_servers=[MCPServerStdio({command}, client_session_timeout_seconds=120)])")


@pytest.mark.parametrize("framework", ["openai_agents"])
class TestTheAgentsSdk:
    def test_an_mcp_server_only_lists_its_tools(self, trial_of, project):
        with_an_mcp_server(project, "ALL")
        assert trial_of().passed

    def test_an_mcp_tool_that_the_domain_lacks_stops_the_run(self, rehearse_it, project):
        with_an_mcp_server(project, "[send_text]")
        assert '"send_text" is not in the domain' in rehearse_it().err

    def test_the_tools_behind_a_hand_off_are_checked(self, rehearse_it, project):
        project.add("from agents import handoff\nfrom desk.tools import send_text")
        project.add('agent = build(handoffs=[handoff(build([send_text], "porter"))])')
        assert "cannot start: it has tools that a trial cannot answer" in rehearse_it().err

    def test_it_plays_over_the_responses_api_too(self, trial_of, project, fake):
        project.add("from agents import OpenAIResponsesModel")
        project.add('agent.model = OpenAIResponsesModel("gpt-4o", AsyncOpenAI())')
        trial = trial_of()
        assert trial.passed, trial.error
        assert trial.events[1].text == "One moment."
        assert {asked.wire for asked in fake.requests} == {"responses"}

    def test_the_context_is_the_tasks(self, trial_of, project, fake):
        project.add("agent.instructions = lambda wrapper, agent: wrapper.context.branch")
        assert trial_of().passed
        assert fake.requests[0].system == "Quayside"

    def test_a_wait_for_approval_skips_the_trial(self, trial_of, project):
        project.add("agent = build([ALL[0], function_tool(ALL[1], needs_approval=True)])")
        assert "approve open_locker" in trial_of().error


@pytest.mark.parametrize("framework", ["pydantic_ai"])
class TestPydanticAi:
    def test_the_tools_of_any_toolset_come_to_the_trial(self, trial_of, project):
        project.add("from pydantic_ai import FunctionToolset")
        project.add("wrapped = FunctionToolset(ALL[:1]).filtered(lambda ctx, tool: True)")
        project.add("agent = build([], toolsets=[wrapped, lambda ctx: FunctionToolset(ALL[1:])])")
        assert trial_of().passed

    @pytest.mark.parametrize(
        "toolset", ['FunctionToolset(ALL).prefixed("my")', 'lambda ctx: FunctionToolset(ALL).prefixed("my")']
    )
    def test_a_toolsets_tool_that_the_domain_lacks_stops_the_run(self, rehearse_it, project, fake, toolset):
        project.add(f"from pydantic_ai import FunctionToolset\nagent = build([], toolsets=[{toolset}])")
        done = rehearse_it()
        assert done.code == 2
        assert '"my_get_locker" is not in the domain' in done.err
        assert not fake.requests

    def test_the_deps_are_made_from_the_tasks_context(self, trial_of, project, fake):
        project.add("""
from dataclasses import dataclass
@dataclass
class Deps:
    branch: str
    def sign(self): return self.branch.upper()
agent = build(deps_type=Deps)
agent.instructions(lambda ctx: ctx.deps.sign())
""")
        assert trial_of().passed
        assert "QUAYSIDE" in fake.requests[0].system
