(comment) @doc

(function_definition name: (_) @name) @definition.function
(program (variable_assignment name: (variable_name) @name) @definition.variable)
(declaration_command (variable_assignment name: (variable_name) @name)) @definition.variable
(if_statement (variable_assignment name: (variable_name) @name) @definition.variable)
