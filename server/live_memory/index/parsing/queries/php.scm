(comment) @doc

; A namespace would only lengthen every symbol.
(namespace_definition name: (_) @name) @definition.none

(enum_declaration name: (_) @name) @definition.enum
(enum_case name: (_) @name) @definition.constant
(const_declaration (const_element . (name) @name)) @definition.constant
(property_promotion_parameter name: (variable_name (name) @name)) @definition.member

(function_call_expression
  function: (name) @_function
  arguments: (arguments . (argument [(string) (encapsed_string)] @name))
  (#eq? @_function "define")) @definition.constant
(assignment_expression
  left: (variable_name (name) @name)
  right: [(anonymous_function) (arrow_function)]) @definition.function
