"""The routes by which another system opens and ends sessions under `serve`."""

from typing import Any

from starlette.routing import BaseRoute

from sandtable_adapters.server.session_manager import SessionManager
from sandtable_adapters.server.sessions import Session
from sandtable_adapters.server.transcript import read_transcript
from sandtable_adapters.server.verdicts import ENDED_BEFORE, verdict_of
from sandtable_adapters.server.web import Endpoint, JsonResponse, Refusal, ServedRequest
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten


def session_routes(manager: SessionManager) -> list[BaseRoute]:
    """`GET /sessions`, `POST /sessions` and `POST /sessions/<id>/end`."""

    async def list_sessions(request: ServedRequest) -> JsonResponse:
        listed = []
        for session in manager.sessions.all():
            call_id = session.call_id and clean(session.call_id)
            listed.append(_described(session, request) | {"callId": call_id, "toolCalls": len(session.call_times)})
        return JsonResponse(listed)

    async def open_session(request: ServedRequest) -> JsonResponse:
        task = _only_field(request, "task")
        if type(task) is int:
            task = str(task)
        if not isinstance(task, str | None):
            raise Refusal(400, 'The "task" must be a task\'s id.')
        return JsonResponse(_described(manager.open(task), request))

    async def end_session(request: ServedRequest) -> JsonResponse:
        named = request.path_params["session_id"]
        if manager.has_ended_call(named):
            return JsonResponse(ENDED_BEFORE)
        session = manager.open_session_of(named) or manager.sessions.find(named)
        sent = _only_field(request, "transcript")
        transcript = None
        if sent is not None:
            transcript = read_transcript(sent, session)
        return JsonResponse(verdict_of(session, manager.end(session, transcript)))

    endpoints: list[BaseRoute] = [
        Endpoint("POST", "/sessions", open_session),
        Endpoint("POST", "/sessions/{session_id}/end", end_session),
    ]
    own_routes = (tool.http for tool in manager.compiled.tools.values() if tool.http)
    if not any(route.method == "GET" and route.path.rstrip("/") == "/sessions" for route in own_routes):
        endpoints.append(Endpoint("GET", "/sessions", list_sessions))
    return endpoints


def _described(session: Session, request: ServedRequest) -> dict[str, Any]:
    return {"id": session.id, "task": session.episode.compiled_task.task.id, **session.addresses(request.origin)}


def _only_field(request: ServedRequest, name: str) -> Any:
    """The body's one field, if it has any. A misspelt one would grade the wrong task, or throw a transcript away."""
    sent = request.json_object()
    if sent and name not in sent:
        raise Refusal(400, f'The body must be empty or have a "{name}", but it has {shorten(", ".join(sent), 80)}.')
    return sent.get(name)
