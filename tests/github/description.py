"""GitHub's own description of its API. It shapes the fake's replies, and judges them and our requests."""

import json
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from jsonschema import Draft4Validator

_PLAIN = {"string": "x", "integer": 0, "number": 0, "boolean": False}


def _with_nulls(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a type."""
    if isinstance(node, list):
        return [_with_nulls(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _with_nulls(value) for key, value in node.items()}
    return {"anyOf": [{"type": "null"}, node], "orNull": node} if node.pop("nullable", False) else node


@cache
def _document():
    return _with_nulls(json.loads((Path(__file__).parent / "openapi/github.json").read_text()))


def _resolved(node):
    while "$ref" in node:
        *_, kind, name = node["$ref"].split("/")
        node = _document()["components"][kind][name]
    return node


def _validate(value, schema):
    Draft4Validator({**schema, "components": _document()["components"]}).validate(value)


def routes():
    return {(method.upper(), path) for path, methods in _document()["paths"].items() for method in methods}


class Operation:
    def __init__(self, method, path):
        for verb, template in routes():
            # A ref may hold slashes.
            pattern = re.sub(
                r"\{(\w+)\}", r"(?P<\1>[^/]+)", re.sub(r"\{(ref|basehead)\}$", r"(?P<\1>.+)", template)
            )
            if verb == method and (match := re.fullmatch(pattern, path)):
                self.route = verb, template
                self.arguments = {name: unquote(value) for name, value in match.groupdict().items()}
                self.described = _document()["paths"][template][method.lower()]
                return
        raise AssertionError(f"GitHub describes no {method} {path}")

    def check_request(self, query, body):
        declared = {each["name"]: each for each in map(_resolved, self.described["parameters"])}
        for name, value in (query | self.arguments).items():
            assert name in declared, f"{self.route} takes no parameter {name}"
            schema = declared[name]["schema"]
            _validate(int(value) if schema.get("type") == "integer" else value, schema)
        if request := self.described.get("requestBody"):
            schema = request["content"]["application/json"]["schema"]
            _validate(body, schema)
            assert set(body) <= set(schema.get("orNull", schema)["properties"])

    def reply(self, status, facts):
        """The facts, and a plain value for whatever else GitHub always sends."""
        schema = _resolved(self.described["responses"][str(status)])["content"]["application/json"]["schema"]
        reply = _filled(schema, facts)
        # The items of a long list are all alike.
        _validate(reply[:2] if isinstance(reply, list) else reply, schema)
        return reply

    def check_refusal(self, status):
        assert str(status) in self.described["responses"], f"{self.route} never answers {status}"


def _filled(schema, facts=...):
    schema = _resolved(schema)
    if "orNull" in schema:
        return None if facts in (..., None) else _filled(schema["orNull"], facts)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        if "allOf" in choices[0]:
            return facts
        objects = [each for each in choices if "properties" in _resolved(each)]
        return _filled((objects if isinstance(facts, dict) else choices)[0], facts)
    if schema.get("type") == "array":
        return [] if facts is ... else [_filled(schema["items"], item) for item in facts]
    if "properties" in schema or schema.get("type") == "object":
        facts, known = {} if facts is ... else facts, schema.get("properties", {})
        assert set(facts) <= set(known), f"GitHub sends no {set(facts) - set(known)}"
        return {
            name: _filled(known[name], facts.get(name, ...)) for name in [*schema.get("required", []), *facts]
        }
    return facts if facts is not ... else schema["enum"][0] if "enum" in schema else _PLAIN[schema["type"]]
