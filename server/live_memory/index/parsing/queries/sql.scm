[(comment) (marginalia)] @doc

(create_table (keyword_table) (object_reference name: (_) @name)) @definition.type
(create_view (object_reference name: (_) @name)) @definition.type
(create_materialized_view (object_reference name: (_) @name)) @definition.type
(create_type (object_reference name: (_) @name)) @definition.type
(create_sequence (object_reference name: (_) @name)) @definition.constant
(create_index column: (_) @name) @definition.constant
(create_schema (identifier) @name) @definition.constant
(create_policy (object_reference name: (_) @name) . (keyword_on)) @definition.constant
(column_definition name: (_) @name) @definition.field

(create_function (keyword_function) . (object_reference name: (_) @name)) @definition.function
(create_procedure (object_reference name: (_) @name)) @definition.function
(create_trigger (object_reference name: (_) @name) . [(keyword_before) (keyword_after)
  (keyword_instead)]) @definition.function
