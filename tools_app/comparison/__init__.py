"""How two set-ups or two logs differ."""
