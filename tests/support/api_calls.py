"""Calling a drafted domain's tools as an agent that reads their schemas would."""

from sandtable_engine.trial import CompiledDomain, Episode

_VALUES = {"string": "text", "integer": 7, "number": 7.5, "boolean": True}


def value_for(param):
    if param.enum:
        return param.enum[0]
    if param.type == "array":
        return [value_for(param.items)] if param.items else []
    if param.type == "object":
        return {name: value_for(inner) for name, inner in (param.properties or {}).items()}
    return _VALUES[param.type]


def arguments_for(domain, tool, *, optional=True):
    """Valid arguments, with the keys of seeded rows wherever the tool looks one up."""
    params = {name: param for name, param in tool.params.items() if optional or param.required}
    arguments = {name: value_for(param) for name, param in params.items()}
    for step in [*tool.checks, *tool.ops]:
        if getattr(step, "key", None) is None:
            continue
        row = next(iter(domain.world.tables[step.table].keyed_rows().values()))
        wanted = {domain.world.tables[step.table].key: step.key, **getattr(step, "where", {})}
        arguments |= {name[1:]: row[field] for field, name in wanted.items() if name[1:] in arguments}
    return arguments


def call_every_tool(domain):
    """Each tool's result on a fresh world, once with all its arguments and once with the required ones."""
    compiled = CompiledDomain(domain)
    for tool in domain.tools:
        for optional in (True, False):
            episode = Episode(compiled, "smoke")
            result = episode.call(tool.name, arguments_for(domain, tool, optional=optional))
            assert episode.grade().error is None, tool.name
            yield tool.name, result
