"""The tools, one row each. Every request pays for these words, so they are few."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from live_memory.answer.tools import diffing, history, reading, searching
from live_memory.answer.tools.base import Arguments, Context, Section
from live_memory.models.base import ToolSpec

_KEPT = ("type", "items", "enum")


@dataclass(frozen=True)
class Tool:
    run: Callable[[Context, Any], list[Section]]
    arguments: type[Arguments]
    description: str

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def spec(self) -> ToolSpec:
        """Without the titles, defaults and limits that pydantic would add."""
        full = self.arguments.model_json_schema()
        properties = {}
        for name, field in full["properties"].items():
            if not self.arguments.model_fields[name].exclude:
                properties[name] = {key: field[key] for key in _KEPT if key in field}

        schema = {"type": "object", "properties": properties}
        if "required" in full:
            schema["required"] = full["required"]
        return ToolSpec(self.name, self.description, schema)


_ROWS = (
    Tool(searching.search, searching.Search, "Ranked search by words and meaning. Returns code."),
    Tool(
        searching.grep,
        searching.Grep,
        "Lines that match text, a ripgrep regex, with a total. path: a file, folder or glob. "
        "context: lines around each.",
    ),
    Tool(
        reading.read_lines,
        reading.ReadLines,
        'Lines start to end of path, or several ranges: ["a.py:10-60", "b.py"].',
    ),
    Tool(reading.read_symbols, reading.ReadSymbols, 'Whole definitions: ["total", "Cart.add"].'),
    Tool(reading.outline, reading.Outline, "The definitions in files, with their lines."),
    Tool(searching.references, reading.Names, "Every use of each name, by file."),
    Tool(reading.list_files, reading.ListFiles, "Files in a folder, or matching a glob."),
    Tool(
        diffing.git_diff,
        diffing.Diff,
        'Branch, status and uncommitted diff. base: all changes since a ref, or "default" for '
        "this branch's. commit: that commit's diff.",
    ),
    Tool(history.git_history, history.History, "Latest commits, with messages and files."),
    Tool(history.git_blame, history.Blame, "The commits that last changed these lines."),
)

TOOLS = {tool.name: tool for tool in _ROWS}
SPECS = tuple(tool.spec for tool in _ROWS)
