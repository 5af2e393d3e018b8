[(comment) (multiline_comment)] @doc

(class_declaration declaration_kind: "extension" name: (_) @name) @definition.extension

; The shipped query gives these the lines of the whole type.
(init_declaration "init" @name) @definition.method
(deinit_declaration "deinit" @name) @definition.method
(subscript_declaration (parameter (simple_identifier) @name)) @definition.none
(subscript_declaration "subscript" @name) @definition.method
(protocol_function_declaration name: (simple_identifier) @name) @definition.field

(protocol_property_declaration (pattern (simple_identifier) @name)) @definition.property
(enum_entry name: (simple_identifier) @name) @definition.constant
(typealias_declaration name: (type_identifier) @name) @definition.constant
(associatedtype_declaration name: (type_identifier) @name) @definition.constant
(property_declaration (pattern (simple_identifier) @name) computed_value: (_)) @definition.method
