(comment) @doc
((unary_operator operator: "@" operand: (call target: (identifier) @_attribute)) @doc
  (#any-of? @_attribute "doc" "spec" "impl" "deprecated" "tag" "typedoc"))

(call
  target: (identifier) @_macro
  (arguments . (alias) @name)
  (#eq? @_macro "defimpl")) @definition.extension
(call
  target: (identifier) @_macro
  (arguments . (binary_operator left: (identifier) @name operator: "when"))
  (#any-of? @_macro "def" "defp" "defmacro" "defmacrop")) @definition.function

(unary_operator
  operator: "@"
  operand: (call target: (identifier) @name)
  (#not-match? @name "^((module|type)?doc|spec|impl|deprecated|(module)?tag|typep?|opaque)$")
  (#not-match? @name "^(callback|behaviour|derive|compile|dialyzer)$")) @definition.constant
(unary_operator
  operator: "@"
  operand: (call
    target: (identifier) @_attribute
    (arguments (binary_operator left: [(identifier) @name (call target: (identifier) @name)])))
  (#any-of? @_attribute "type" "typep" "opaque" "callback")) @definition.constant
(call
  target: (identifier) @_macro
  (arguments . (atom) @name)
  (#any-of? @_macro
    "field" "has_many" "has_one" "belongs_to" "many_to_many" "embeds_one" "embeds_many"))
  @definition.field

(call
  target: (identifier) @_macro
  (arguments . (string) @name)
  (do_block)
  (#any-of? @_macro "test" "describe" "property")) @definition.label
