"""The routes by which another system opens and ends sessions under `serve`."""

from typing import Any

from starlette.routing import BaseRoute

from sandtable_adapters.server.session_manager import SessionManager
from sandtable_adapters.server.transcript import read_transcript
from sandtable_adapters.server.web import Endpoint, JsonResponse, Refusal, ServedRequest
from sandtable_engine.grading import TRANSCRIPT_FIXES
from sandtable_spec.results import Trial
from sandtable_spec.text import shorten

_ORDER_INFERRED = "The transcript does not show which turn each call fell in. The verdict is the same in any order."


def routes(manager: SessionManager) -> list[BaseRoute]:
    """`POST /sessions` and `POST /sessions/<id>/end`."""

    async def open_session(request: ServedRequest) -> JsonResponse:
        task = _only_field(request, "task")
        if type(task) is int:
            task = str(task)
        if not isinstance(task, str | None):
            raise Refusal(400, 'The "task" must be a task\'s id.')
        session = manager.open(task)
        return JsonResponse({"id": session.id, **session.addresses(request.origin)})

    async def end_session(request: ServedRequest) -> JsonResponse:
        session = manager.sessions.find(request.path_params["session_id"])
        sent = _only_field(request, "transcript")
        transcript = None
        if sent is not None:
            transcript = read_transcript(sent, session)
        return JsonResponse(_verdict(manager.end(session, transcript)))

    return [Endpoint("POST", "/sessions", open_session), Endpoint("POST", "/sessions/{session_id}/end", end_session)]


def _only_field(request: ServedRequest, name: str) -> Any:
    """The body's one field, if it has any. A misspelt one would grade the wrong task, or throw a transcript away."""
    sent = request.json_object()
    if sent and name not in sent:
        raise Refusal(400, f'The body must be empty or have a "{name}", but it has {shorten(", ".join(sent), 80)}.')
    return sent.get(name)


def _verdict(trial: Trial) -> dict[str, Any]:
    """The verdict without the checks, whose details would give the task's expectations away."""
    verdict = {
        "task": trial.task_id,
        "trial": trial.trial,
        "passed": trial.passed,
        "skipped": trial.skipped,
        "violations": list(dict.fromkeys(violation.invariant for violation in trial.violations)),
    }
    if trial.skipped:
        fixes = {doubt.fix for doubt in trial.could_not_tell}
        advice = " ".join(fix for fix in TRANSCRIPT_FIXES if fix in fixes) or "See the server's output."
        verdict["note"] = f"It could not be graded. {advice}"
    elif trial.order_inferred:
        verdict["note"] = _ORDER_INFERRED
    return verdict
