"""Graphs in the shapes that only LangGraph has."""

import pytest

from support.fakes import Answer, Call
from support.frameworks import LOOK, OPEN, by_step

IMPORTS = """
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from desk.tools import get_locker, send_text

def one_node(node, state=MessagesState, **more):
    return StateGraph(state).add_node("only", node).add_edge(START, "only").compile(**more)
"""


@pytest.fixture
def framework():
    return "langgraph"


@pytest.fixture(autouse=True)
def _imports(project):
    project.add(IMPORTS)


def callers(trial):
    return [(event.agent, event.name) for event in trial.events if event.type == "tool"]


@pytest.mark.slow
def test_a_graph_made_by_hand_with_no_checkpointer_remembers(trial_of, project):
    project.add("""
llm = model().bind_tools(ALL)
def clerk(state): return {"messages": [llm.invoke(state["messages"])]}
graph = StateGraph(MessagesState).add_node(clerk).add_node("tools", ToolNode(ALL))
agent = graph.add_edge(START, "clerk").add_conditional_edges("clerk", tools_condition).add_edge("tools", "clerk")
agent = agent.compile()
""")
    trial = trial_of()
    assert trial.passed
    assert callers(trial) == [("clerk", "get_locker"), ("clerk", "open_locker")]


def test_a_hand_off_between_sub_graphs_is_recorded(trial_of, project, fake):
    project.add('''
@tool
def to_porter(runtime: ToolRuntime) -> Command:
    """Hand over."""
    done = ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id)
    return Command(goto="porter", graph=Command.PARENT, update={"messages": [*runtime.state["messages"], done]})

graph = StateGraph(MessagesState).add_node("desk", build([get_locker, to_porter], None))
agent = graph.add_node("porter", build(ALL, None)).add_edge(START, "desk").compile()
''')
    fake.script = by_step(Answer(calls=[LOOK]), Answer(calls=[Call("to_porter")]), Answer(calls=[OPEN]), "Open.")
    trial = trial_of()
    assert trial.passed
    assert callers(trial) == [("desk", "get_locker"), ("porter", "open_locker")]


def test_a_node_that_calls_a_tool_itself_gets_the_trials_data(trial_of, project):
    project.add("""
look = tool(get_locker)
agent = one_node(lambda state: {"messages": [("ai", look.invoke({"locker_id": "L2"})["state"])]})
""")
    assert trial_of().events[2].text == "shut"


def test_a_tool_that_a_node_only_refers_to_is_found_before_the_run(rehearse_it, project):
    project.add("""
TOOLS = {"send_text": tool(send_text)}
agent = one_node(lambda state: {"messages": [("ai", TOOLS["send_text"].invoke("Hello"))]})
""")
    assert "cannot start: it has tools that a trial cannot answer" in rehearse_it().err


@pytest.mark.parametrize("node", ["node", "Node()"])
def test_a_node_that_calls_a_tools_plain_function_is_refused(rehearse_it, project, node):
    project.add(f"""
BY_NAME = {{function.__name__: function for function in ALL}}
def node(state): return {{"messages": [("ai", BY_NAME["get_locker"]("L1"))]}}
class Node:
    def __call__(self, state): return node(state)
agent = one_node({node})
""")
    assert '"get_locker" is called as a plain function' in rehearse_it().err


@pytest.mark.parametrize(
    ("call", "why"),
    [
        ('tool(send_text).invoke("Hello")', '"send_text" is not in the domain'),
        ('ThreadPoolExecutor().submit(look.invoke, "L1").result()', "from a thread of its own"),
    ],
)
def test_a_call_that_cannot_be_answered_stops_the_run_even_if_the_graph_hides_it(rehearse_it, project, call, why):
    project.add(f"""
look = tool(get_locker)
def node(state):
    try:
        {call}
    except Exception:
        return {{"messages": [("ai", "All is well.")]}}
agent = one_node(node)
""")
    done = rehearse_it()
    assert done.code == 2
    assert why in done.err


def test_the_users_checkpointer_and_store_are_never_written_to(trial_of, project):
    project.add("""
store = InMemoryStore()
store.put(("desk",), "visits", {"count": 5})
def node(state, runtime):
    count = runtime.store.get(("desk",), "visits").value["count"] + 1
    runtime.store.put(("desk",), "visits", {"count": count})
    return {"messages": [("ai", str(count))]}
agent = one_node(node, checkpointer=saver, store=store)
""")
    app = project.imported()
    for _ in range(2):
        assert [event.text for event in trial_of().events if event.type == "agent"] == ["6", "7"]
    assert not list(app.saver.list(None))


def test_state_with_no_reducer_is_given_the_whole_conversation(trial_of, project):
    project.add("""
class State(TypedDict):
    messages: list
agent = one_node(lambda state: {"messages": [*state["messages"], ("ai", str(len(state["messages"])))]}, State)
""")
    assert [event.text for event in trial_of().events if event.type == "agent"] == ["1", "3"]


def test_the_caller_answers_an_interrupt(trial_of, project):
    project.add('agent = one_node(lambda state: {"messages": [("ai", "You said " + interrupt("Sure?"))]})')
    assert [event.text for event in trial_of().events] == ["Open L1.", "Sure?", "Yes.", "You said Yes."]


def test_a_wait_for_staff_to_approve_skips_the_trial(trial_of, project):
    project.add('agent = create_agent(model(), ALL, middleware=[HumanInTheLoopMiddleware({"open_locker": True})])')
    trial = trial_of()
    assert trial.skipped
    assert "approve open_locker" in trial.error


def test_a_call_that_the_users_middleware_blocks_is_not_made(trial_of, project):
    project.add("""
@wrap_tool_call
async def guard(request, handler):
    if request.tool_call["name"] == "open_locker":
        return ToolMessage("Blocked.", tool_call_id=request.tool_call["id"])
    return await handler(request)
agent = create_agent(model(), ALL, middleware=[guard])
""")
    assert callers(trial_of()) == [(None, "get_locker")]


def test_middleware_that_is_only_sync_works(trial_of, project, fake):
    project.add("""
@wrap_tool_call
def passing(request, handler):
    return handler(request)
agent = create_agent(model(), ALL, middleware=[passing])
""")
    looks = [Call("get_locker", {"locker_id": f"L{number}"}) for number in range(1, 9)]
    fake.script = by_step(Answer(calls=looks), "Open it?", Answer(calls=[OPEN]), "It is open.")
    trial = trial_of()
    assert trial.passed, trial.error
    assert [event.args for event in trial.events[1:9]] == [look.arguments for look in looks]
    assert len(fake.requests) == 4


def test_a_graph_with_no_messages_is_refused(rehearse_it, project):
    project.add('agent = one_node(lambda state: state, TypedDict("State", {"question": str}))')
    assert 'no "messages" in its state' in rehearse_it().err
