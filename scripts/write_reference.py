"""Rewrites the generated halves of docs/mcp.md and docs/command-line.md from the code.

./run exec python scripts/write_reference.py
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from aprilcam.cli.main import COMMANDS, commands_of, root_command
from aprilcam.client.base import Effect
from aprilcam.mcp import offers
from aprilcam.mcp.tools import all_tools

DOCS = Path(__file__).parents[1] / "docs"
DIVIDER = "<!-- The rest is written by scripts/write_reference.py. -->\n"
_EFFECTS = {
    Effect.READS: "Read-only.",
    Effect.ADDS: "Makes something new at each call.",
    Effect.SETS: "Idempotent.",
    Effect.REPLACES: "Idempotent; overwrites or removes.",
}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "over", "maximum": "up to", "maxLength": "characters up to"}


def _table(headers: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    body = [
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |" for row in rows
    ]
    titles = list(headers)
    return "\n".join(["| " + " | ".join(titles) + " |", "|---" * len(titles) + "|", *body]) if body else ""


def _type_of(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(map(_type_of, options))
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return " or ".join(map(json.dumps, values))
    if "items" in schema:
        return f"[{_type_of(schema['items'])}]"
    return str(schema.get("type", "any"))


def _fields_of(schema: dict[str, Any]) -> str:
    return "{" + ", ".join(f"{name}: {_type_of(field)}" for name, field in schema["properties"].items()) + "}"


def _argument_row(name: str, schema: dict[str, Any], required: bool) -> list[str]:
    bounds = " ".join(
        f"{word} {schema[key]:g}" for key, word in _BOUNDS.items() if abs(schema.get(key, 1e9)) < 1e9
    )
    default = (
        "required"
        if required
        else f"`{json.dumps(schema['default'])}`"
        if schema.get("default", "") != ""
        else ""
    )
    return [
        f"`{name}`",
        ", ".join(filter(None, [_type_of(schema), bounds])),
        default,
        schema.get("description", ""),
    ]


def mcp_reference() -> Iterator[str]:
    yield "## Tools"
    records: dict[str, Any] = {}
    for tool in all_tools().values():
        given = tool.argument_schema
        yield f"### {tool.name}"
        yield f"{tool.listing.description} {_EFFECTS[tool.effect]}"
        rows = [
            _argument_row(name, schema, name in given.get("required", ()))
            for name, schema in given["properties"].items()
            if name != "daemon"
        ]
        yield _table(("argument", "type", "default", "meaning"), rows)
        if tool.listing.output_schema:
            result = tool.result_schema
            records |= result.get("$defs", {})
            yield f"Returns `{_fields_of(result) if 'properties' in result else _type_of(result)}`."
    yield "## Records"
    yield _table(("record", "fields"), ([name, f"`{_fields_of(records[name])}`"] for name in sorted(records)))
    yield "## Resources and prompts"
    resources = {offers.SNAPSHOT.uri: offers.SNAPSHOT, offers.EVENTS.uri_template: offers.EVENTS}
    rows = [[f"`{uri}`", "resource", resource.description or ""] for uri, resource in resources.items()]
    rows += [[f"`{name}`", "prompt", summary] for name, (summary, _) in offers.PROMPTS.items()]
    yield _table(("name", "kind", "what it is"), rows)


def _parameter_row(parameter: Any) -> list[str]:
    spelling = ", ".join(parameter.opts) + "".join(f" / {other}" for other in parameter.secondary_opts)
    if parameter.param_type_name == "argument":
        spelling = parameter.metavar or parameter.name.upper()
    elif not parameter.is_flag:
        spelling += f" {parameter.metavar or parameter.name.split('_')[-1].upper()}"
    default = getattr(parameter.default, "value", parameter.default)
    if parameter.secondary_opts and default is not None:
        default = "on" if default else "off"
    shown = (
        "required"
        if parameter.required
        else ""
        if default is False or default in (None, "", ())
        else f"`{default}`"
    )
    return [f"`{spelling}`", shown, parameter.help or ""]


def command_reference() -> Iterator[str]:
    yield "## Commands"
    links = ([f"[{path}](#aprilcam-{path.replace(' ', '-')})", row[1]] for path, row in COMMANDS.items())
    yield _table(("command", "what it does"), links)
    for path, described in commands_of(root_command()):
        yield f"### aprilcam {path}"
        yield " ".join(described.help.split())
        rows = (_parameter_row(parameter) for parameter in described.params if not parameter.hidden)
        yield _table(("argument", "default", "meaning"), rows)


def pages() -> dict[Path, str]:
    def page(path: Path, paragraphs: Iterable[str]) -> str:
        written = path.read_text(encoding="utf-8").partition(DIVIDER)[0]
        return written + "\n\n".join(filter(None, [DIVIDER.strip(), *paragraphs])) + "\n"

    references = {DOCS / "mcp.md": mcp_reference(), DOCS / "command-line.md": command_reference()}
    return {path: page(path, paragraphs) for path, paragraphs in references.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
