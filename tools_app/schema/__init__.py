"""JSON and JSON Schema: strict reading, validation, and the editor's view of a schema."""
