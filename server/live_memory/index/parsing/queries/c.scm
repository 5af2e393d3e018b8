; C and C++.

(comment) @doc

; A declarator alone is not a definition; the patterns below say when it is part of one.
(function_declarator declarator: (_) @name) @definition.none
(declaration declarator: (_) @name) @definition.variable
(field_declaration declarator: (_) @name) @definition.field
(function_definition declarator: (_) @name) @definition.function

(preproc_def name: (_) @name) @definition.constant
(preproc_function_def name: (_) @name) @definition.macro
(enumerator name: (_) @name) @definition.constant

(type_definition declarator: (_) @name) @definition.type
(struct_specifier name: (_) @name body: (_)) @definition.class
(union_specifier name: (_) @name body: (_)) @definition.class
(union_specifier name: (_) @name !body) @definition.none
(enum_specifier name: (_) @name !body) @definition.none
