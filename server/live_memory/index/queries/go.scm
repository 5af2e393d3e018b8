(comment) @doc

(method_declaration
  receiver: (parameter_list
    (parameter_declaration type: [(pointer_type (_) @owner) (type_identifier) @owner
      (generic_type) @owner]))
  name: (_) @name) @definition.method

(const_spec (identifier) @name) @definition.constant
(var_spec (identifier) @name) @definition.variable
(type_alias name: (_) @name) @definition.constant
