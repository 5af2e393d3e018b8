(internal_module name: (_) @name) @definition.module
(module name: (_) @name) @definition.module
(ambient_declaration (_ (variable_declarator name: (identifier) @name) @definition.variable))

(enum_declaration name: (_) @name) @definition.constant
(type_alias_declaration name: (_) @name) @definition.constant

; Signatures give way to the code that implements them.
(function_signature name: (_) @name) @definition.constant
(method_signature name: (_) @name) @definition.field
(abstract_method_signature name: (_) @name) @definition.field

(public_field_definition name: (_) @name) @definition.field
(public_field_definition
  name: (_) @name
  value: [(arrow_function) (function_expression)]) @definition.method
