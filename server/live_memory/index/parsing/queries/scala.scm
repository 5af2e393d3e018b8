[(comment) (block_comment)] @doc

; A package would only lengthen every symbol.
(package_clause name: (_) @name) @definition.none

(package_object name: (_) @name) @definition.object
(function_declaration name: (_) @name) @definition.field
(simple_enum_case name: (_) @name) @definition.constant
(val_definition pattern: [(identifiers (identifier) @name) (tuple_pattern (identifier) @name)])
  @definition.variable

(call_expression
  function: (call_expression arguments: (arguments . (string) @name .))
  arguments: (block)) @definition.label
