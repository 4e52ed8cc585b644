"""JSON and JSON Schema: strict reading and validation."""
