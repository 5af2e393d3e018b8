(comment) @doc

(class name: (_) @name) @definition.class
(module name: (_) @name) @definition.module
(assignment left: [(constant) (scope_resolution) (global_variable)] @name) @definition.constant
(assignment left: (left_assignment_list (constant) @name)) @definition.constant

(call arguments: (argument_list . (string) @name) block: (_)) @definition.label
(call
  method: (identifier) @_method
  arguments: (argument_list . [(constant) (scope_resolution)] @name)
  block: (_)
  (#eq? @_method "describe")) @definition.label

; Calls that define a method for each of their symbols.
(call
  method: (identifier) @_method
  arguments: (argument_list [(simple_symbol) (string)] @name)
  (#match? @_method
    "^((c|m|thread_m)?attr(_reader|_writer|_accessor)?|class_attribute|delegate|def_delegators?)$"))
  @definition.property

; Calls that define what their first argument names.
(call
  method: (identifier) @_method
  arguments: (argument_list . [(simple_symbol) (string)] @name)
  (#any-of? @_method
    "define_method" "define_singleton_method" "alias_method" "scope" "task" "factory"))
  @definition.method
(call
  method: (identifier) @_method
  arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @_method
    "has_many" "has_one" "belongs_to" "has_and_belongs_to_many" "has_one_attached"
    "has_many_attached" "attribute" "alias_attribute" "enum" "field"))
  @definition.property
(call
  method: (identifier) @_method
  arguments: (argument_list . (pair key: (_) @name))
  (#any-of? @_method "task" "enum")) @definition.method
(call
  method: (identifier) @_method
  arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @_method "let" "let!" "subject")) @definition.member
