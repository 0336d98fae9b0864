"""What a back end's process can be asked to do."""

import importlib
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from sandtable_adapters.backends.channel import Channel, Message
from sandtable_adapters.backends.worker import importing, refusals
from sandtable_adapters.backends.worker.errors import Misconfigured
from sandtable_adapters.backends.worker.finding import Finder
from sandtable_adapters.backends.worker.state import State, as_json
from sandtable_adapters.backends.worker.tools import OwnTool, finished
from sandtable_adapters.backends.worker.watch import DatabaseWatch


class Service:
    """The user's tools and state in this process. Each method in `_jobs` answers one kind of message."""

    def __init__(self, setup: Message) -> None:
        self._setup = setup
        self._tools: dict[str, OwnTool] | None = None
        self._state: State | None = None
        self._watch = DatabaseWatch(setup["variable"], setup["seed_file"])
        self._resources = ExitStack()
        self._jobs: dict[str, Callable[..., Message]] = {
            "describe": self._describe,
            "preload": self._preload,
            "begin": self._begin,
            "call": self._call,
            "put": self._put,
        }
        importing.search_in(setup["path"])

    def serve(self, channel: Channel) -> None:
        """Answer messages until there are no more."""
        with self._resources:
            while message := channel.receive():
                channel.send(self.answer(message))

    def answer(self, message: Message) -> Message:
        try:
            return self._jobs[message.pop("do")](**message)
        except Misconfigured as error:
            return {"broken": str(error), "key": error.key}
        except (Exception, SystemExit) as error:
            return {"broken": _users_traceback(error)}

    def _load(self) -> dict[str, OwnTool]:
        finder = Finder()
        if self._setup["mcp"]:
            from sandtable_adapters.backends.worker.mcp_client import mcp_tools

            tools = self._resources.enter_context(mcp_tools(self._setup["mcp"], self._setup["folders"]))
        else:
            tools = finder.tools(self._setup["tools"], besides=[self._setup["state"], self._setup["put_row"]])
        if self._setup["state"]:
            put_row = None
            if self._setup["put_row"]:
                put_row = finder.value(self._setup["put_row"], "put_row")
            self._state = State(finder.reader(self._setup["state"]), put_row)
        self._watch.check_variable()
        self._tools = tools
        return tools

    def _describe(self, database: str | None) -> Message:
        """Load the back end, and say what it has and whether this process can be forked for trials."""
        self._watch.name_database(database)
        before = importing.Snapshot()
        with self._resources:
            tools = self._load()
        named = [self._setup[key] for key in ("tools", "state", "put_row") if self._setup[key]]
        imported = before.imported_since(named, self._watch.readers)
        return {
            "tools": [tool.described() for tool in tools.values()],
            "tables": self._state and self._state.tables(),
            "state_hash": self._state and self._state.hash,
            "files": imported.own_files,
            "libraries": imported.libraries,
            "can_be_shared": not (self._setup["mcp"] or self._watch.readers or before.holds_more()),
        }

    def _preload(self, libraries: list[str]) -> Message:
        for name in libraries:
            if name not in sys.modules:
                with suppress(Exception):  # some import only once the user's code has set them up
                    importlib.import_module(name)
        return {}

    def _begin(self, database: str | None, state_hash: str | None) -> Message:
        """Start a trial on its own database."""
        self._watch.name_database(database)
        if self._tools is None:
            self._load()
        elif self._state and self._state.changes():
            return {"state_differs": True}
        return {"state_differs": self._state is not None and self._state.hash != state_hash}

    def _call(self, tool: str, args: dict[str, Any], is_look_up: bool) -> Message:
        assert self._tools is not None
        try:
            with self._watch.during_call():
                value = finished(self._tools[tool].call(args))
        except Exception as error:
            reply = refusals.of_exception(error, args, self._setup["refusals"])
            if reply is None:
                raise
        else:
            reply = refusals.of_result(as_json(value), tool, args, is_look_up)
        if self._state:
            reply["rows"] = self._state.changes()
        return reply

    def _put(self, rows: list[Any]) -> Message:
        assert self._state is not None
        return {"rows": self._state.put(rows)}


def _users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is neither ours nor that of the import system."""
    frames = error.__traceback__
    ours = (os.path.dirname(__file__), "<frozen importlib", importlib.__file__)  # noqa: PTH120
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
