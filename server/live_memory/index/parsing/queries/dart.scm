[(comment) (documentation_comment) (annotation)] @doc

(extension_declaration name: (_) @name) @definition.class
(extension_type_declaration name: (_) @name) @definition.class
(type_alias (type_identifier) @name) @definition.none
(type_alias . (type_identifier) @name) @definition.constant

(enum_constant name: (_) @name) @definition.constant
(static_final_declaration . (identifier) @name) @definition.constant
(initialized_identifier . (identifier) @name) @definition.field

(factory_constructor_signature (identifier) @name) @definition.none
(constructor_signature name: (identifier) @name) @definition.none
(declaration (_ (identifier) @name . (formal_parameter_list))) @definition.method

; A body is the sibling of its signature.
([
  (function_signature name: (_) @name)
  (getter_signature name: (_) @name)
  (setter_signature name: (_) @name)
  (method_signature (_ (identifier) @name . (formal_parameter_list)))
  (method_signature (function_signature name: (_) @name))
  (method_signature (getter_signature name: (_) @name))
] @definition.function . (function_body) @body)
