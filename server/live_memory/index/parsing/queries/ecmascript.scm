; JavaScript and TypeScript.

[(comment) (decorator)] @doc

(program
  [
    (lexical_declaration (variable_declarator name: (identifier) @name) @definition.variable)
    (variable_declaration (variable_declarator name: (identifier) @name) @definition.variable)
    (expression_statement
      (assignment_expression left: (member_expression) @name) @definition.variable)
  ])
(export_statement (_ (variable_declarator name: (identifier) @name) @definition.variable))

; `export const { signIn, signOut } = makeAuth()`. What `require` gives is defined elsewhere.
(program
  [
    (lexical_declaration
      (variable_declarator
        name: (_ [
          (shorthand_property_identifier_pattern) @name
          (pair_pattern value: (identifier) @name)
          (identifier) @name
        ])
        value: (_) @_value) @definition.variable)
    (export_statement
      (_ (variable_declarator
        name: (_ [
          (shorthand_property_identifier_pattern) @name
          (pair_pattern value: (identifier) @name)
          (object_assignment_pattern left: (_) @name)
          (rest_pattern (identifier) @name)
          (identifier) @name
        ])) @definition.variable))
  ]
  (#not-match? @_value "^(require|await import)\\("))

; The top level of a module that is wrapped in a function.
(parenthesized_expression
  (_ body: (statement_block
    (_ (variable_declarator name: (identifier) @name) @definition.variable))))

(pair key: (_) @name value: [(object) (array) (call_expression)]) @definition.data
(variable_declarator value: (object (pair key: (property_identifier) @name) @definition.field))

; Svelte's `$: total = a + b`.
(labeled_statement
  body: (expression_statement (assignment_expression left: (identifier) @name)))
  @definition.variable

(method_definition name: (_) @name) @definition.method
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(assignment_expression
  left: [(identifier) (member_expression)] @name
  right: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(pair
  key: [(property_identifier) (string)] @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function

; A function in a wrapper: `useCallback(() => ...)`, `React.memo(...)`, `procedure.query(...)`.
(variable_declarator
  name: (identifier) @name
  value: (call_expression
    function: [(identifier) @_wrapper (member_expression object: (identifier) @_library)]
    arguments: (arguments [(arrow_function) (function_expression)]))
  (#not-match? @_wrapper "^set(Timeout|Interval|Immediate)$")
  (#any-of? @_library "React" "_" "t" "Vue")) @definition.member
(pair
  key: (property_identifier) @name
  value: (call_expression
    function: [(identifier) (member_expression property: (_) @_method)]
    arguments: (arguments [(arrow_function) (function_expression)] .))
  (#any-of? @_method "query" "mutation" "subscription" "handler")) @definition.member

(variable_declarator name: (identifier) @name value: (class)) @definition.class
(assignment_expression left: (_) @name right: (class)) @definition.class

; What is exported this way has no name, and its members need no qualifier.
((assignment_expression left: (member_expression) @name) @definition.none
  (#eq? @name "module.exports"))

(call_expression
  arguments: (arguments
    . [(string) (template_string)] @name
    [(arrow_function) (function_expression)] .)) @definition.label

; The state of a component or a store.
(variable_declarator
  name: [(identifier) @name (array_pattern (identifier) @name)]
  value: (call_expression function: (identifier) @_function)
  (#any-of? @_function "ref" "shallowRef" "reactive" "useState" "useReducer" "createSignal"))
  @definition.member

; An import, not a definition.
((variable_declarator name: (identifier) @name value: (call_expression function: (_) @_function))
  @definition.none
  (#eq? @_function "require"))
