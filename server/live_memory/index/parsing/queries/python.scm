[(comment) (decorator)] @doc

; The shipped query has the top-level values. Capturing every local too would be slower.
(class_definition
  (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(if_statement
  (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(elif_clause
  (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(else_clause
  (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(try_statement
  (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(except_clause
  (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))

(assignment left: [(pattern_list (identifier) @name) (tuple_pattern (identifier) @name)])
  @definition.variable
(assignment right: (assignment left: (identifier) @name)) @definition.variable
(type_alias_statement left: (type) @name) @definition.constant

; The signatures above a function's real definition.
(decorated_definition
  (decorator [(identifier) @_decorator (attribute attribute: (identifier) @_decorator)])
  definition: (function_definition name: (identifier) @name) @definition.constant
  (#eq? @_decorator "overload"))

(function_definition
  name: (identifier) @_function
  body: (block
    (expression_statement
      (assignment left: (attribute object: (identifier) @_object attribute: (_) @name))
      @definition.member))
  (#eq? @_function "__init__")
  (#eq? @_object "self"))
