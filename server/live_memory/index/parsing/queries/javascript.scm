(field_definition property: (_) @name) @definition.field
(field_definition
  property: (_) @name
  value: [(arrow_function) (function_expression)]) @definition.method

(method_definition
  name: (_) @_method
  body: (statement_block
    (expression_statement
      (assignment_expression
        left: (member_expression object: (this) property: (_) @name)) @definition.member))
  (#eq? @_method "constructor"))
