(comment) @doc

(chunk
  [
    (variable_declaration (assignment_statement (variable_list name: (_) @name)))
    (assignment_statement (variable_list name: (_) @name))
  ] @definition.variable)

(function_declaration name: (dot_index_expression) @name) @definition.function
(function_declaration
  name: (method_index_expression table: (_) @owner method: (_) @name)) @definition.method
(assignment_statement
  (variable_list . name: (_) @name)
  (expression_list . value: (function_definition))) @definition.function
(field name: (identifier) @name value: (function_definition)) @definition.function

(function_call arguments: (arguments . (string) @name (function_definition) .)) @definition.label

; An import, not a definition.
((assignment_statement
  (variable_list . name: (_) @name)
  (expression_list . value: (function_call name: (identifier) @_function))) @definition.none
  (#eq? @_function "require"))
