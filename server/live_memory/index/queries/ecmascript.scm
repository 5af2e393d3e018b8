; JavaScript and TypeScript.

[(comment) (decorator)] @doc

(program
  [
    (lexical_declaration (variable_declarator name: (identifier) @name) @definition.variable)
    (variable_declaration (variable_declarator name: (identifier) @name) @definition.variable)
    (expression_statement
      (assignment_expression left: (member_expression) @name) @definition.variable)
  ])
(export_statement (_ (variable_declarator name: (identifier) @name) @definition.variable))

; The top level of a module that is wrapped in a function.
(parenthesized_expression
  (_ body: (statement_block
    (_ (variable_declarator name: (identifier) @name) @definition.variable))))

(pair key: (_) @name value: [(object) (array) (call_expression)]) @definition.data

(method_definition name: (_) @name) @definition.method
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(assignment_expression
  left: [(identifier) (member_expression)] @name
  right: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(pair
  key: [(property_identifier) (string)] @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function

(variable_declarator name: (identifier) @name value: (class)) @definition.class
(assignment_expression left: (_) @name right: (class)) @definition.class

; What is exported this way has no name, and its members need no qualifier.
((assignment_expression left: (member_expression) @name) @definition.none
  (#eq? @name "module.exports"))

(call_expression
  arguments: (arguments
    . [(string) (template_string)] @name
    [(arrow_function) (function_expression)] .)) @definition.label
