"""Which tree-sitter grammar reads a file, and what its node types mean."""

import functools
import importlib
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language


class Role(Enum):
    FUNCTION = auto()
    TYPE = auto()  # its members are definitions too, and carry its name
    VALUE = auto()  # a constant, field, alias or prototype
    CALL = auto()  # a definition only in the form `test("label", body)`
    PREFIX = auto()  # a comment or attribute, which belongs to the definition below it
    WRAPPER = auto()  # adds decorators or keywords to the one definition inside it
    GROUP = auto()  # holds definitions without naming them
    MACRO = auto()  # may hold definitions, as unparsed tokens


@dataclass(frozen=True)
class Grammar:
    module: str
    entry: str
    roles: dict[str, Role]
    # In JavaScript a long function is often a module, component or class in all but name.
    nests_in_functions: bool = False
    overflows: Callable[[bytes], bool] | None = (
        None  # recognises text that would crash the grammar's scanner
    )

    def language(self) -> "Language":
        return _load(self.module, self.entry)


@functools.cache
def _load(module: str, entry: str) -> "Language":
    from tree_sitter import Language

    return Language(getattr(importlib.import_module(module), entry)())


def _roles(**node_types: str) -> dict[str, Role]:
    common = {"comment": Role.PREFIX, "ERROR": Role.GROUP}
    return common | {
        kind: Role[role.upper()] for role, kinds in node_types.items() for kind in kinds.split()
    }


_PYTHON = _roles(
    function="function_definition",
    type="class_definition",
    value="assignment type_alias_statement",
    wrapper="decorated_definition expression_statement",
    group="block if_statement elif_clause else_clause try_statement except_clause with_statement",
)
_SCRIPT = _roles(
    function="function_declaration generator_function_declaration method_definition function_expression",
    type="class_declaration abstract_class_declaration class interface_declaration internal_module module",
    value="""variable_declarator assignment_expression pair field_definition public_field_definition enum_declaration
        type_alias_declaration function_signature method_signature abstract_method_signature""",
    call="call_expression",
    prefix="decorator",
    wrapper="export_statement expression_statement lexical_declaration variable_declaration ambient_declaration",
    group="statement_block if_statement",
)
_GO = _roles(
    function="function_declaration method_declaration",
    type="type_spec",
    value="const_spec var_spec type_alias",
    wrapper="type_declaration const_declaration var_declaration",
    group="var_spec_list",
)
_RUST = _roles(
    function="function_item macro_definition",
    type="impl_item trait_item mod_item struct_item enum_item union_item",
    value="const_item static_item type_item function_signature_item associated_type",
    prefix="line_comment block_comment attribute_item",
    wrapper="expression_statement",
    group="foreign_mod_item declaration_list",
    macro="macro_invocation",
)
_JAVA = _roles(
    function="method_declaration constructor_declaration compact_constructor_declaration",
    type="class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
    value="field_declaration constant_declaration enum_constant",
    prefix="line_comment block_comment",
    group="enum_body_declarations",
)
_C = _roles(
    function="function_definition preproc_function_def",
    type="class_specifier struct_specifier union_specifier enum_specifier",
    value="declaration field_declaration type_definition preproc_def alias_declaration concept_definition enumerator",
    wrapper="template_declaration",
    group="""namespace_definition linkage_specification declaration_list preproc_if preproc_ifdef preproc_else
        preproc_elif""",
)
_C_SHARP = _roles(
    function="method_declaration constructor_declaration destructor_declaration local_function_statement",
    type="class_declaration interface_declaration struct_declaration enum_declaration record_declaration",
    value="property_declaration variable_declarator delegate_declaration event_declaration enum_member_declaration",
    wrapper="field_declaration event_field_declaration variable_declaration global_statement",
    group="namespace_declaration file_scoped_namespace_declaration declaration_list preproc_if preproc_else",
)
_RUBY = _roles(
    function="method singleton_method",
    type="class module",
    value="assignment",
    call="call",
    group="singleton_class body_statement argument_list if unless then else",
)
_PHP = _roles(
    function="function_definition method_declaration",
    type="class_declaration interface_declaration trait_declaration enum_declaration",
    value="const_element property_element enum_case",
    wrapper="const_declaration property_declaration",
    group="namespace_definition compound_statement if_statement",
)


# Two scanners write past their 1,024 bytes of state, and crash the process, when too much is open at once.
_MAX_OPEN = 200


def _too_many_indents(source: bytes) -> bool:
    return len(set(re.findall(rb"\n[ \t\f]{24,}", source))) > _MAX_OPEN


def _too_many_heredocs(source: bytes) -> bool:
    openers = (
        re.findall(rb"<<[-~]?(?:\w+|['\"`][^'\"`]*)", line)
        for line in source.split(b"\n")
        if b"<<" in line
    )
    return any(sum(map(len, found)) > _MAX_OPEN for found in openers)


_BY_EXTENSION = {
    extension: grammar
    for extensions, grammar in {
        ".py .pyi .pyw .ipynb": Grammar(
            "tree_sitter_python", "language", _PYTHON, overflows=_too_many_indents
        ),
        ".js .jsx .mjs .cjs": Grammar("tree_sitter_javascript", "language", _SCRIPT, True),
        ".ts .mts .cts": Grammar("tree_sitter_typescript", "language_typescript", _SCRIPT, True),
        ".tsx": Grammar("tree_sitter_typescript", "language_tsx", _SCRIPT, True),
        ".go": Grammar("tree_sitter_go", "language", _GO),
        ".rs": Grammar("tree_sitter_rust", "language", _RUST),
        ".java": Grammar("tree_sitter_java", "language", _JAVA),
        ".c": Grammar("tree_sitter_c", "language", _C),
        # A .h file may be either language, and the C++ grammar reads both.
        ".h .cc .cpp .cxx .hh .hpp .hxx .cu .cuh": Grammar("tree_sitter_cpp", "language", _C),
        ".cs": Grammar("tree_sitter_c_sharp", "language", _C_SHARP),
        ".rb .rake": Grammar("tree_sitter_ruby", "language", _RUBY, overflows=_too_many_heredocs),
        ".php": Grammar("tree_sitter_php", "language_php", _PHP),
    }.items()
    for extension in extensions.split()
}


def grammar_for(path: str) -> Grammar | None:
    return _BY_EXTENSION.get(posixpath.splitext(path)[1].lower())
