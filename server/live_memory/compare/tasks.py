"""The tasks file: TOML that users write, in whatever encoding their editor saves."""

import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from live_memory.boot.home import Problem
from live_memory.compare.facts import Fact
from live_memory.repo import text

T = TypeVar("T", bound=BaseModel)
_SHAPE = 'Each task is a [[task]] line, then name = "..." and prompt = "...".'
_ONE_OR_MANY = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Table(BaseModel):
    # A misspelt key would silently drop a check.
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class Task(Table):
    name: str = Field(min_length=1)
    prompt: str = Field(min_length=1)
    kind: Annotated[str, StringConstraints(to_lower=True)] = ""
    warm_up: str = ""
    expect: Annotated[tuple[Fact, ...], _ONE_OR_MANY] = ()
    check: str = ""


class Tasks(Table):
    task: tuple[Task, ...] = Field(min_length=1)
    warm_up: str = ""
    setup: str = ""
    allowed_tools: Annotated[tuple[str, ...], _ONE_OR_MANY] = ()


def load(path: Path) -> Tasks:
    tasks = read_toml(path, Tasks, _SHAPE)
    name, count = Counter(task.name for task in tasks.task).most_common(1)[0]
    if count > 1:
        raise Problem(f"{path}: {count} tasks are named {name!r}. Give each its own name.")
    filled = [
        task.model_copy(update={"warm_up": task.warm_up or tasks.warm_up}) for task in tasks.task
    ]
    return tasks.model_copy(update={"task": tuple(filled)})


def read_toml(path: Path, shape: type[T], advice: str) -> T:
    try:
        source = text.decode(path.read_bytes()).lstrip("\ufeff")
    except OSError as error:
        raise Problem(
            f"Cannot read {path}: {error.strerror}. Give the path of a TOML file."
        ) from None
    except text.Unreadable:
        raise Problem(
            f"{path} is not a text file. Save it as plain text, in TOML. {advice}"
        ) from None
    try:
        return shape.model_validate(tomllib.loads(source))
    except tomllib.TOMLDecodeError as error:
        raise Problem(
            f"{path} is not valid TOML: {error}. {_hint(source, str(error)) or advice}"
        ) from None
    except ValidationError as error:
        raise Problem(f"{path}: {_fault(error)}. {advice}") from None


def _hint(source: str, message: str) -> str:
    number = re.search(r"at line (\d+)", message)
    line = source.split("\n")[int(number[1]) - 1] if number else ""
    if re.search("=\\s*\\[?[“”„‘’]", line):
        return 'Use straight quotes (") around a value, not curly ones.'
    if line.startswith("```"):
        return "Remove the ``` lines around the text."
    if "\u00a0" in line:
        return "That line has a no-break space. Replace it with an ordinary one."
    return "Put text that holds a backslash in 'single quotes'." if "\\" in line else ""


def _fault(error: ValidationError) -> str:
    # A misspelt key also makes the right one missing, and is the more useful of the two to name.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    *outer, last = first["loc"]
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in outer)
    if first["type"] == "extra_forbidden":
        hint = ". Put it above the first [[task]]" * (
            outer[:1] == ["task"] and last in Tasks.model_fields
        )
        return f"{place or 'the top of the file'} cannot have the key `{last}`{hint}"
    if first["type"] == "missing":
        return f"{place or 'the file'} has no `{last}`"
    key = last + 1 if isinstance(last, int) else f"`{last}`"
    return (
        f"{place} {key}: {first['msg'].replace('tuple', 'list').replace('Tuple', 'List')}".strip()
    )
