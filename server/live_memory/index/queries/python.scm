[(comment) (decorator)] @doc

(assignment left: (identifier) @name) @definition.variable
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
