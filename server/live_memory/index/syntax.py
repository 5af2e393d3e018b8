"""Finds the definitions in a source file, with tree-sitter."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from live_memory.index.grammars import Grammar, Role

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class Definition:
    start: int  # 1-based and inclusive, from its first comment or decorator
    end: int
    line: int  # where it is declared, below its comments
    symbol: str  # qualified by the types around it
    name: str  # "" if it defines nothing new, as a test's label or a Rust `impl`
    role: Role
    members: tuple[Definition, ...] = ()

    @property
    def is_value(self) -> bool:
        return self.role is Role.VALUE


_PARSE_SECONDS = (
    2.0  # of CPU time: ten times what the largest file needs, unless error recovery goes quadratic
)
_READ_BYTES = 4096  # the parser can be stopped only when it asks for more text
_MAX_DEPTH = (
    24  # deeper than real code nests its definitions, and far from Python's recursion limit
)
_MAX_NAME = 120
_LONG = 50  # lines; a longer construct will be cut up anyway, so look inside it for better places

_FUNCTION_VALUES = frozenset({"arrow_function", "function_expression", "generator_function"})
_TYPE_ARGUMENTS = re.compile(r"<.*>|\[.*\]", re.DOTALL)
_NAME = re.compile(r"[\w$#~][\w$.]*[?!=]?|operator\W+")
_OVERLOAD = re.compile(r"@(\w+\.)?overload\b")
_RECEIVERS = re.compile(r"^(?:module\.)?exports\.|^(?:this|self)\.|(?<=\.)prototype\.")


def definitions(grammar: Grammar, lines: Sequence[str]) -> list[Definition]:
    """The outermost definitions in order. Whatever the parser recovers from a broken file still counts."""
    source = "\n".join(lines).encode(errors="replace") + b"\n"
    if grammar.overflows and grammar.overflows(source):
        return []
    try:
        return _Reader(grammar, source, 0, time.thread_time() + _PARSE_SECONDS).read("", 0)
    except (
        ImportError,
        ValueError,
        TimeoutError,
    ):  # no usable grammar on this platform, or hostile input
        return []


def _last_row(node: Node) -> int:
    row, column = node.end_point
    return row if column else row - 1


@dataclass(frozen=True)
class _Reader:
    grammar: Grammar
    source: bytes
    first_row: int
    deadline: float

    def read(self, owner: str, depth: int) -> list[Definition]:
        from tree_sitter import Parser

        def more(offset: int, _point: object) -> bytes:
            return (
                self.source[offset : offset + _READ_BYTES]
                if time.thread_time() < self.deadline
                else b""
            )

        tree = Parser(self.grammar.language()).parse(more)
        if time.thread_time() >= self.deadline:
            raise TimeoutError
        return self._children(tree.root_node, owner, depth)

    def _children(self, parent: Node, owner: str, depth: int) -> list[Definition]:
        found: list[Definition] = []
        prefix: tuple[int, int] | None = None  # rows of the comments and attributes just above
        code_row = -1
        for node in parent.named_children:
            row = node.start_point[0]
            top = prefix[0] if prefix and row <= prefix[1] + 1 else row
            role = self.grammar.roles.get(node.type)
            if role is Role.PREFIX:
                prefix = (top, _last_row(node)) if row > code_row else None
                continue
            inner = self._node(node, role, owner, depth + 1) if depth < _MAX_DEPTH else []
            if inner and top < row and inner[0].start == self.first_row + row + 1:
                inner[0] = replace(inner[0], start=self.first_row + top + 1)
            found += inner
            prefix, code_row = None, _last_row(node)
        return found

    def _node(self, node: Node, role: Role | None, owner: str, depth: int) -> list[Definition]:
        start, end = self.first_row + node.start_point[0] + 1, self.first_row + _last_row(node) + 1
        if role is Role.WRAPPER:
            inner = self._children(node, owner, depth)
            if len(inner) == 1 and end - inner[0].end <= 1:
                is_stub = node.type == "decorated_definition" and _OVERLOAD.match(self._text(node))
                return [
                    replace(
                        inner[0],
                        start=start,
                        end=end,
                        role=Role.VALUE if is_stub else inner[0].role,
                    )
                ]
            return inner
        if role is Role.GROUP:
            return self._children(node, owner, depth)
        if role is Role.MACRO:
            return self._macro(node, owner, depth)
        if role is Role.CALL:
            if not owner and (label := self._label(node)):
                members = self._children(node, "", depth) if end - start >= _LONG else []
                return [Definition(start, end, start, label, "", Role.FUNCTION, tuple(members))]
            if node.child_by_field_name(
                "method"
            ):  # Ruby's `private def ...` and `included do ... end`
                return self._children(node, owner, depth)
        elif role and (name := self._name(node)):
            return self._definition(
                node, role, f"{owner}.{name}" if owner else name, start, end, depth
            )
        return self._children(node, owner, depth) if end - start >= _LONG else []

    def _definition(
        self, node: Node, role: Role, symbol: str, start: int, end: int, depth: int
    ) -> list[Definition]:
        body = None
        if role is Role.TYPE:
            body = node.child_by_field_name("body")
            if body is None and node.type.endswith(
                ("_specifier", "mod_item")
            ):  # declared here, defined elsewhere
                return []
        elif role is Role.VALUE:
            value = node.child_by_field_name("value") or node.child_by_field_name("right")
            if value and value.type in _FUNCTION_VALUES:
                role = Role.FUNCTION
            elif value and value.type == "class":
                role, body = Role.TYPE, value.child_by_field_name("body")
            elif node.type == "type_definition":
                role = Role.TYPE
            elif node.type == "pair" and end - start < _LONG:  # plain data in an object literal
                return []
        if body:
            members = self._children(
                node if node.type == "class_definition" else body, symbol, depth
            )
        elif self.grammar.nests_in_functions and end - start >= _LONG:
            members = self._children(node, "" if symbol == "module.exports" else symbol, depth)
            members = [member for member in members if not member.is_value or member.members]
        else:
            members = []
        name = "" if node.type == "impl_item" else symbol.rpartition(".")[2]
        return [Definition(start, end, start, symbol, name, role, tuple(members))]

    def _macro(self, node: Node, owner: str, depth: int) -> list[Definition]:
        """Rust wraps ordinary items in macros for conditional compilation; parse what is between the braces."""
        body = node.named_children[-1]
        text = self.source[body.start_byte : body.end_byte]
        if not text.startswith(b"{") or b"\n" not in text:
            return []
        return replace(
            self, source=text[1:-1], first_row=self.first_row + body.start_point[0]
        ).read(owner, depth)

    def _text(self, node: Node) -> str:
        return self.source[
            node.start_byte : min(node.end_byte, node.start_byte + _MAX_NAME)
        ].decode(errors="ignore")

    def _label(self, call: Node) -> str:
        arguments = call.child_by_field_name("arguments")
        values = arguments.named_children if arguments else []
        if not values or values[0].type not in ("string", "template_string"):
            return ""
        if values[-1].type not in _FUNCTION_VALUES and not call.child_by_field_name("block"):
            return ""
        return " ".join(self._text(values[0]).strip("\"'`").split())

    def _name(self, node: Node) -> str:
        field = node.child_by_field_name
        target = (
            field("name")
            or field("left")
            or field("declarator")
            or field("key")
            or field("property")
        )
        if node.type == "impl_item":
            target = field("type")
        elif node.type == "const_element":
            target = node.named_child(0)
        if target is None:
            return ""
        # C and Java bury the name under pointers, parameters and initialisers.
        while target.type.endswith("declarator") and target.named_child_count:
            target = target.child_by_field_name("declarator") or target.named_children[0]
        name = self._text(target)
        if not name.isidentifier():
            name = _RECEIVERS.sub("", _TYPE_ARGUMENTS.sub("", name).replace("::", ".")).lstrip("&*")
            if target.type == "variable_name":
                name = name.lstrip("$")
            if (
                "subscript" in target.type
                or not _NAME.fullmatch(name.rpartition(".")[2])
                or "\n" in name
            ):
                return ""
        if node.type == "method_declaration" and (receiver := field("receiver")):
            words = re.findall(r"\w+", _TYPE_ARGUMENTS.sub("", self._text(receiver)))
            return ".".join([*words[-1:], name])
        return name
