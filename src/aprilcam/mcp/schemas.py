"""JSON schemas that are short for an agent to read and quick for a client to check results against."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

_EXPLAINED_ONCE = {"daemon", "camera", "playfield"}  # in the server's instructions and the guide
# The Python SDK checks each result against its schema, which for 100 whole tags took longer than the call.
_LISTED_TAG = {"type": "object", "description": "A tag, with the schema of get_tag's result."}


class LeanSchema(GenerateJsonSchema):
    """No titles, which only repeat the names, and no null for an argument that can be left out."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Any:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}

    def nullable_schema(self, schema: Any) -> Any:
        if self.mode == "validation":
            return self.generate_inner(schema["schema"])
        return super().nullable_schema(schema)

    def default_schema(self, schema: Any) -> Any:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if (key, value) != ("default", None)}


def flattened(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The same schema with no references, and type lists for optionals, which clients check faster."""
    if "$ref" in schema:
        return flattened(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    flat = {key: value for key, value in schema.items() if key not in ("$defs", "discriminator", "default")}
    if "properties" in flat:
        flat["properties"] = {name: flattened(part, definitions) for name, part in flat["properties"].items()}
    for key in ("items", "additionalProperties"):
        if flat.get(key) == {"$ref": "#/$defs/TagRecord"}:
            flat[key] = _LISTED_TAG | {"required": definitions["TagRecord"]["required"]}
        elif isinstance(flat.get(key), dict):
            flat[key] = flattened(flat[key], definitions)
    for key in flat.keys() & {"anyOf", "oneOf", "prefixItems"}:
        flat[key] = [flattened(option, definitions) for option in flat[key]]
    first, *others = flat.get("anyOf", [{}])
    if others == [{"type": "null"}] and "type" in first and not first.keys() & {"enum", "const"}:
        del flat["anyOf"]
        return {**flat, **first, "type": [first["type"], "null"]}
    return flat


def abridged(schema: dict[str, Any]) -> dict[str, Any]:
    """An input schema as a model reads it. Arguments are checked against the whole one, with clear errors."""
    short = {key: value for key, value in schema.items() if not _goes_without_saying(key, value)}
    if "properties" in short:
        short["properties"] = {name: abridged(part) for name, part in short["properties"].items()}
        for name in short["properties"].keys() & _EXPLAINED_ONCE:
            short["properties"][name].pop("description", None)
    if "items" in short:
        short["items"] = abridged(short["items"])
    if "anyOf" in short:
        # A point may also be given as {x, y}, which no model needs to be told.
        options = [abridged(each) for each in short.pop("anyOf") if each.get("type") != "object"]
        if all(option.keys() == {"type"} for option in options):
            return short | {"type": [option["type"] for option in options]}
        short["anyOf"] = options
    return short


def _goes_without_saying(key: str, value: Any) -> bool:
    if key in ("maximum", "exclusiveMaximum"):
        return bool(value >= 100_000)
    if key in ("default", "minimum", "exclusiveMinimum"):
        return not value
    return key in ("maxLength", "additionalProperties")
