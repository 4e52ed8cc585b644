"""News of a session, from its run to open pages and to other workers."""
