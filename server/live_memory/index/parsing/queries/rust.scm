[(line_comment) (block_comment) (attribute_item)] @doc

(impl_item type: (_) @name) @definition.extension
(impl_item type: (reference_type type: (_) @name)) @definition.extension
(mod_item name: (_) @name !body) @definition.none

(const_item name: (_) @name) @definition.member
(static_item name: (_) @name) @definition.member
(type_item name: (_) @name) @definition.constant
(associated_type name: (_) @name) @definition.constant
(function_signature_item name: (_) @name) @definition.constant
(enum_variant name: (_) @name) @definition.constant
(field_declaration name: (_) @name) @definition.field
(let_declaration pattern: (identifier) @name value: (closure_expression)) @definition.function

; Ordinary items are often wrapped in a macro, for conditional compilation.
(macro_invocation
  (token_tree) @items
  (#match? @items "\\b(fn|struct|enum|trait|type|const|static|macro_rules!) +\\w"))
