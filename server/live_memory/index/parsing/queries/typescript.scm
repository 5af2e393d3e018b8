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

(enum_body [(property_identifier) @name (enum_assignment name: (_) @name)] @definition.constant)
(interface_body (property_signature name: (_) @name) @definition.field)
(type_alias_declaration value: (object_type (property_signature name: (_) @name) @definition.field))
(internal_module body: (_ (_ (variable_declarator name: (identifier) @name) @definition.variable)))
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name)
  @definition.member

; The entries of `{ ... } as const`.
(as_expression
  (object
    (pair key: (property_identifier) @name value: [(string) (number)]) @definition.field)
  "const")
