"""A domain: its models, which mirror the YAML key for key, and the loader that checks it."""

from sandtable_spec.domain.backend import Backend, BackendTool, Database, UncheckedParam
from sandtable_spec.domain.base import Actor, Row, Source
from sandtable_spec.domain.binding import with_backend
from sandtable_spec.domain.handlers import ALL_ARGUMENTS
from sandtable_spec.domain.invariants import RULE_KINDS, Invariant
from sandtable_spec.domain.loader import DOMAIN_FILE, load_domain, parse_domain
from sandtable_spec.domain.model import BackendTable, Domain, PendingItem, Table, World
from sandtable_spec.domain.personas import BUILT_IN_PERSONAS, MISHEARD_DIGITS
from sandtable_spec.domain.rules.base import FieldRef, RuleModel

# Each of these lists its own models, so that a new kind of rule needs no line here.
from sandtable_spec.domain.rules.calls import *  # noqa: F403
from sandtable_spec.domain.rules.code import *  # noqa: F403
from sandtable_spec.domain.rules.phrases import *  # noqa: F403
from sandtable_spec.domain.rules.speech import *  # noqa: F403
from sandtable_spec.domain.suite.task_files import TaskFiles, list_lone_glob
from sandtable_spec.domain.table_uses import TableUse, tables_in_rules
from sandtable_spec.domain.tasks import (
    Action,
    After,
    Answer,
    Caller,
    CallPattern,
    Criterion,
    Expect,
    ExpectedCall,
    Fault,
    Given,
    Persona,
    ReferenceCall,
    ReferenceLine,
    StateExpectation,
    Task,
    WorldEvent,
)
from sandtable_spec.domain.tools import (
    Check,
    CreateOp,
    DeleteOp,
    GetOp,
    HttpRoute,
    ListOp,
    Op,
    Param,
    RespondOp,
    Tool,
    UpdateOp,
)
from sandtable_spec.domain.wording import ByPattern, Wording, alternatives

__all__ = [
    "ALL_ARGUMENTS",
    "BUILT_IN_PERSONAS",
    "DOMAIN_FILE",
    "MISHEARD_DIGITS",
    "RULE_KINDS",
    "Action",
    "Actor",
    "After",
    "Answer",
    "Backend",
    "BackendTable",
    "BackendTool",
    "ByPattern",
    "CallPattern",
    "Caller",
    "Check",
    "CreateOp",
    "Criterion",
    "Database",
    "DeleteOp",
    "Domain",
    "Expect",
    "ExpectedCall",
    "Fault",
    "FieldRef",
    "GetOp",
    "Given",
    "HttpRoute",
    "Invariant",
    "ListOp",
    "Op",
    "Param",
    "PendingItem",
    "Persona",
    "ReferenceCall",
    "ReferenceLine",
    "RespondOp",
    "Row",
    "RuleModel",
    "Source",
    "StateExpectation",
    "Table",
    "TableUse",
    "Task",
    "TaskFiles",
    "Tool",
    "UncheckedParam",
    "UpdateOp",
    "Wording",
    "World",
    "WorldEvent",
    "alternatives",
    "list_lone_glob",
    "load_domain",
    "parse_domain",
    "tables_in_rules",
    "with_backend",
]
