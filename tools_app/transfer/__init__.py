"""Sessions and whole workspaces, imported from files and exported to them."""
