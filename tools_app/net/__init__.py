"""Everything that leaves this machine."""
