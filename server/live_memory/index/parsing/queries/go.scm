(comment) @doc

(method_declaration
  receiver: (parameter_list
    (parameter_declaration type: [(pointer_type (_) @owner) (type_identifier) @owner
      (generic_type) @owner]))
  name: (_) @name) @definition.method

(const_spec (identifier) @name) @definition.constant
(var_spec (identifier) @name) @definition.variable
(type_alias name: (_) @name) @definition.constant
(field_declaration (field_identifier) @name) @definition.field
(method_elem name: (_) @name) @definition.field

(var_spec name: (_) @name value: (expression_list . (func_literal))) @definition.function
(short_var_declaration
  left: (expression_list . (identifier) @name)
  right: (expression_list . (func_literal))) @definition.function
