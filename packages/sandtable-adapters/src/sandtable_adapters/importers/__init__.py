"""Drafting a domain from what a user already has, and reviewing the draft.

An importer that needs no model is one module, with a function that returns a `NewDomain`. Each name here is imported on
first use, so that reading an API description, or reviewing a draft, does not wait for the engine to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_MODULE_OF = {
    "DraftingJob": "job",
    "DraftingListener": "job",
    "NewDomain": "new_domain",
    "Prose": "documents",
    "ReviewItem": "review",
    "ReviewNote": "review",
    "SopDraft": "sop",
    "TaskDraft": "transcripts",
    "accept_items": "review",
    "add_task": "stored_conversation",
    "domain_file": "new_domain",
    "domain_from_backend": "own_backend",
    "domain_from_example": "new_domain",
    "domain_from_openapi": "openapi",
    "domain_from_tool_list": "tool_lists",
    "domain_from_voice_export": "voice",
    "open_review": "review",
    "read_prose": "documents",
    "read_transcripts": "documents",
}

if TYPE_CHECKING:
    from sandtable_adapters.importers.documents import Prose as Prose
    from sandtable_adapters.importers.documents import read_prose as read_prose
    from sandtable_adapters.importers.documents import read_transcripts as read_transcripts
    from sandtable_adapters.importers.job import DraftingJob as DraftingJob
    from sandtable_adapters.importers.job import DraftingListener as DraftingListener
    from sandtable_adapters.importers.new_domain import NewDomain as NewDomain
    from sandtable_adapters.importers.new_domain import domain_file as domain_file
    from sandtable_adapters.importers.new_domain import domain_from_example as domain_from_example
    from sandtable_adapters.importers.openapi import domain_from_openapi as domain_from_openapi
    from sandtable_adapters.importers.own_backend import domain_from_backend as domain_from_backend
    from sandtable_adapters.importers.review import ReviewItem as ReviewItem
    from sandtable_adapters.importers.review import ReviewNote as ReviewNote
    from sandtable_adapters.importers.review import accept_items as accept_items
    from sandtable_adapters.importers.review import open_review as open_review
    from sandtable_adapters.importers.sop import SopDraft as SopDraft
    from sandtable_adapters.importers.stored_conversation import add_task as add_task
    from sandtable_adapters.importers.tool_lists import domain_from_tool_list as domain_from_tool_list
    from sandtable_adapters.importers.transcripts import TaskDraft as TaskDraft
    from sandtable_adapters.importers.voice import domain_from_voice_export as domain_from_voice_export
else:
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
