"""What programs can depend on, as a set of short facts: routes, fields, flags, settings, metrics and Python names."""

import inspect
import json

from prometheus_client.parser import text_string_to_metric_families

import tokenyard
from tokenyard.cli import main

REQUIRED = " is required"


def surface(server, store_path):
    schema = server.client.get("/schema/openapi.json").json()
    return {
        "routes": sorted(set(route_facts(schema))),
        "flags": sorted(flag_facts()),
        "metrics": sorted(set(metric_facts(server))),
        "python": sorted(set(python_facts(store_path))),
    }


def route_facts(schema):
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield route
            yield from (f"{route} takes {each['name']} in the {each['in']}" for each in operation.get("parameters", ()))
            for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
                yield from field_facts(schema, body["schema"], f"{route} {media_type} request", is_request=True)
            for body in operation["responses"]["200"]["content"].values():
                yield from field_facts(schema, body["schema"], f"{route} answer", is_request=False)


def field_facts(schema, node, place, is_request, inside=()):
    if reference := node.get("$ref"):
        if reference not in inside:
            target = schema["components"]["schemas"][reference.rpartition("/")[2]]
            yield from field_facts(schema, target, place, is_request, (*inside, reference))
        return
    yield place
    if is_request:
        yield from (f"{place} can be {json.dumps(value)}" for value in node.get("enum", ()))
        yield from (f"{place}.{name}{REQUIRED}" for name in node.get("required", ()))
    members = [(each, place) for each in node.get("anyOf", ())]
    members += [(each, f"{place}.{name}") for name, each in node.get("properties", {}).items()]
    members += [(node["items"], f"{place}[]")] if isinstance(node.get("items"), dict) else []
    for member, member_place in members:
        yield from field_facts(schema, member, member_place, is_request, inside)


def flag_facts():
    for name in main.list_commands(None):
        yield f"tokenyard {name}"
        for parameter in main.get_command(None, name).params:
            if parameter.param_type_name == "option":
                flag = f"tokenyard {name} {parameter.opts[0]}"
                yield from (f"tokenyard {name} {each}" for each in (*parameter.opts, *parameter.secondary_opts))
                yield from (f"{flag} can be {choice}" for choice in getattr(parameter.type, "choices", ()))
                yield from [f"{flag} reads {parameter.envvar}"] if parameter.envvar else []
                yield from [f"{flag}{REQUIRED}"] if parameter.required else []


def metric_facts(server):
    server.answer("/count", text="A request, so that the request metrics have samples.")
    for family in text_string_to_metric_families(server.client.get("/metrics").text):
        for sample in family.samples:
            yield f"{family.type} {sample.name}{{{','.join(sorted(sample.labels))}}}"


def python_facts(store_path):
    yield from (f"tokenyard.{name}" for name in tokenyard.__all__ if getattr(tokenyard, name))
    store = tokenyard.Store(store_path)
    tokenizer = store.load("byte-bpe")
    objects = {"store": store, "tokenizer": tokenizer, "encoding": tokenizer.encode("a", offset_unit="char")}
    for label, each in objects.items():
        for name in (name for name in dir(each) if not name.startswith("_")):
            yield f"{label}.{name}"
            if inspect.ismethod(member := getattr(each, name)):
                for position, parameter in enumerate(inspect.signature(member).parameters.values()):
                    argument = f"{label}.{name}({parameter.name})"
                    yield argument if parameter.kind is parameter.KEYWORD_ONLY else f"{argument} at {position}"
                    yield from [f"{argument}{REQUIRED}"] if parameter.default is parameter.empty else []
