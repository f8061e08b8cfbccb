"""Validators for the JSON Schemas in schemas/."""

import json

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from support.programs import ROOT

SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "schemas").glob("*.schema.json")}
REGISTRY = Registry().with_resources((name, DRAFT202012.create_resource(schema)) for name, schema in SCHEMAS.items())


def validator(name: str) -> Draft202012Validator:
    return Draft202012Validator(SCHEMAS[f"{name}.schema.json"], registry=REGISTRY)


def content_validator(event: str) -> Draft202012Validator:
    return Draft202012Validator({"$ref": f"content.schema.json#/$defs/{event}"}, registry=REGISTRY)
