[(line_comment) (block_comment)] @doc

(enum_declaration name: (_) @name) @definition.enum
(record_declaration name: (_) @name) @definition.class
(annotation_type_declaration name: (_) @name) @definition.interface

(constructor_declaration name: (_) @name) @definition.method
(compact_constructor_declaration name: (_) @name) @definition.method

(field_declaration declarator: (variable_declarator name: (_) @name)) @definition.field
(constant_declaration declarator: (variable_declarator name: (_) @name)) @definition.constant
(enum_constant name: (_) @name) @definition.constant
(annotation_type_element_declaration name: (_) @name) @definition.field
(record_declaration
  parameters: (formal_parameters (formal_parameter name: (_) @name) @definition.field))
