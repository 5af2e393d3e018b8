(comment) @doc

; A namespace would only lengthen every symbol.
(namespace_declaration name: (_) @name) @definition.none
(file_scoped_namespace_declaration name: (_) @name) @definition.none

(struct_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(enum_declaration name: (_) @name) @definition.enum

(constructor_declaration name: (_) @name) @definition.method
(destructor_declaration name: (_) @name) @definition.method
(local_function_statement name: (_) @name) @definition.function

(property_declaration name: (_) @name) @definition.property
(delegate_declaration name: (_) @name) @definition.constant
(event_declaration name: (_) @name) @definition.field
(enum_member_declaration name: (_) @name) @definition.constant
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(event_field_declaration
  (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(record_declaration (parameter_list (parameter name: (_) @name) @definition.property))
