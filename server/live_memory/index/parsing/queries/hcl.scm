(comment) @doc

; `variable "zone"` is `zone`, and `resource "aws_vpc" "main"` is `aws_vpc.main`.
(config_file
  (body
    [
      (block (identifier) . (string_lit) @name . (block_start))
      (block (identifier) . (string_lit) @owner . (string_lit) @name . (block_start))
    ] @definition.type))

(config_file (body (attribute (identifier) @name) @definition.variable))
(block
  (identifier) @_block
  (body (attribute (identifier) @name) @definition.variable)
  (#eq? @_block "locals"))
