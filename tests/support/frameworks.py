"""The same agents in each framework, as their users would write them, and a domain to rehearse them on."""

import importlib
import sys
from pathlib import Path

# Now, before a test puts a domain's agents.py on the path.
import agents  # noqa: F401

from support.fakes import Answer, Call

DOMAIN = """
name: lockers
policy: Look at a locker before you open it.
world:
  tables:
    lockers: { key: id, rows: [{ id: L1, state: shut }, { id: L2, state: shut }] }
tools:
  - name: get_locker
    description: Look at a locker.
    params: { locker_id: { type: string } }
    ops: [{ get: lockers, key: $locker_id }]
  - name: open_locker
    description: Open a locker.
    params: { locker_id: { type: string } }
    ops: [{ update: lockers, key: $locker_id, set: { state: open } }]
  - name: hang_up
    description: End the call.
    ends_call: true
    ops: [{ get: lockers, key: L1 }]
invariants:
  - { id: look-first, description: Look first., before: { first: get_locker, then: open_locker } }
tasks:
  - id: open
    user: { instructions: You want L1 opened., script: [Open L1., Yes.] }
    given: { context: { branch: Quayside } }
    reference:
      - { tool: get_locker, args: { locker_id: L1 } }
      - { tool: open_locker, args: { locker_id: L1 }, agent: porter }
    expect: { state: [{ table: lockers, where: { id: L1, state: open } }] }
"""

TOOLS = '''
from pathlib import Path

def ran(name):
    Path(__file__).with_name("ran-for-real").write_text(name)
    return "for real"

def get_locker(locker_id: str) -> str:
    """Look at a locker."""
    return ran("get_locker")

async def open_locker(locker_id: str) -> str:
    """Open a locker."""
    return ran("open_locker")

def hang_up() -> str:
    """End the call."""
    return ran("hang_up")

def send_text(words: str) -> str:
    """Send a text message."""
    return ran("send_text")

def drifted():
    def get_locker(locker_id: int, floor: int = 0) -> str:
        """Look at a locker."""
        return ran("get_locker")
    return get_locker

ALL = [get_locker, open_locker, hang_up]
'''

# Each has `build(tools)`, `agent`, `delegating(tools)`, `hosted()`, and a tool that delegates and acts too.
SOURCES = {
    "langgraph": '''
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from desk.tools import ALL, ran

saver = InMemorySaver()

def model():
    return ChatOpenAI(model="gpt-4o", max_retries=0)

def build(tools=ALL, name="desk"):
    return create_agent(model(), tools, system_prompt=f"You are the {name}.", checkpointer=saver, name=name)

def delegating(tools=ALL, acts=False):
    porter = build(tools, "porter")
    def ask_porter(input: str) -> str:
        """Ask the porter."""
        return porter.invoke({"messages": [("user", input)]})["messages"][-1].text
    def ask_and_act(input: str) -> str:
        """Ask the porter, and write it down."""
        return ran(ask_porter(input))
    return build([ask_and_act if acts else ask_porter])

def hosted():
    return build([*ALL, {"type": "web_search"}])

agent = build()
''',
    "openai_agents": '''
from agents import Agent, OpenAIChatCompletionsModel, Runner, WebSearchTool, function_tool
from openai import AsyncOpenAI
from desk.tools import ALL, ran

def build(tools=ALL, name="desk", **more):
    model = OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI(max_retries=0))
    tools = [function_tool(tool) if type(tool) is type(ran) else tool for tool in tools]
    return Agent(name=name, instructions=f"You are the {name}.", model=model, tools=tools, **more)

def delegating(tools=ALL, acts=False):
    porter = build(tools, "porter")
    async def ask_and_act(input: str) -> str:
        """Ask the porter, and write it down."""
        return ran((await Runner.run(porter, input)).final_output)
    return build([ask_and_act if acts else porter.as_tool("ask_porter", "Ask the porter.")])

def hosted():
    return build([*ALL, WebSearchTool()])

agent = build()
''',
    "pydantic_ai": '''
from openai import AsyncOpenAI
from pydantic_ai import Agent, WebSearchTool
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from desk.tools import ALL, ran

def build(tools=ALL, name="desk", **more):
    model = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(openai_client=AsyncOpenAI(max_retries=0)))
    return Agent(model, name=name, instructions=f"You are the {name}.", tools=tools, **more)

def delegating(tools=ALL, acts=False):
    porter = build(tools, "porter")
    async def ask_porter(input: str) -> str:
        """Ask the porter."""
        return (await porter.run(input)).output
    async def ask_and_act(input: str) -> str:
        """Ask the porter, and write it down."""
        return ran(await ask_porter(input))
    return build([ask_and_act if acts else ask_porter])

def hosted():
    return build(capabilities=[NativeTool(WebSearchTool())])

agent = build()
''',
}

LOOK = Call("get_locker", {"locker_id": "L1"})
OPEN = Call("open_locker", {"locker_id": "L1"})


def by_step(*answers):
    """A script that goes by how often the model has answered in the request's own history. The last answer repeats."""

    def script(asked):
        step = sum(said.role == "assistant" for said in asked.messages)
        return answers[min(step, len(answers) - 1)]

    return script


CAREFUL = by_step(Answer("One moment.", [LOOK]), "It is shut. Open it?", Answer(calls=[OPEN]), "It is open.")


def forget(package):
    for name in [name for name in sys.modules if name.partition(".")[0] == package or name.startswith("_sandtable_")]:
        del sys.modules[name]
    importlib.invalidate_caches()


class Project:
    """A user's folder: the domain, and the package `desk` with the agent in `desk.app`."""

    def __init__(self, folder: Path, framework: str):
        self.folder = folder
        (folder / "desk").mkdir(parents=True)
        (folder / "sandtable.yaml").write_text(DOMAIN)
        (folder / "desk/__init__.py").write_text("")
        (folder / "desk/tools.py").write_text(TOOLS)
        (folder / "desk/app.py").write_text(SOURCES[framework])

    def add(self, source):
        with (self.folder / "desk/app.py").open("a") as file:
            file.write(f"\n{source}\n")

    def edit_domain(self, old, new):
        file = self.folder / "sandtable.yaml"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def add_rule(self, rule):
        self.edit_domain("invariants:\n", f"invariants:\n  - {{ id: added, description: Added., {rule} }}\n")

    def imported(self):
        sys.path.insert(0, str(self.folder))
        return importlib.import_module("desk.app")
