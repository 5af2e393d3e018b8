[(line_comment) (block_comment)] @doc

(class_declaration name: (_) @name) @definition.class
(object_declaration name: (_) @name) @definition.object
(companion_object name: (_) @name) @definition.object
(function_declaration name: (_) @name) @definition.function
(secondary_constructor "constructor" @name) @definition.method

(property_declaration (variable_declaration (identifier) @name)) @definition.property
(class_parameter ["val" "var"] (identifier) @name) @definition.property
(enum_entry (identifier) @name) @definition.constant
(type_alias type: (identifier) @name) @definition.constant
