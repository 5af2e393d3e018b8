(template_declaration "template" @doc parameters: (_) @doc)

(class_specifier name: (_) @name body: (_)) @definition.class
(class_specifier name: (_) @name !body) @definition.none
(alias_declaration name: (_) @name) @definition.constant
(concept_definition name: (_) @name) @definition.constant

; GoogleTest: `TEST(Suite, Name) { ... }`.
(function_definition
  declarator: (function_declarator
    declarator: (identifier) @name
    (#match? @name "^(TYPED_)?TEST(_[FP])?$"))) @definition.none
(function_definition
  declarator: (function_declarator
    declarator: (identifier) @_macro
    parameters: (parameter_list . (_) @owner . (_) @name .)
    (#match? @_macro "^(TYPED_)?TEST(_[FP])?$"))) @definition.function

(declaration
  declarator: (init_declarator declarator: (_) @name value: (lambda_expression)))
  @definition.function
