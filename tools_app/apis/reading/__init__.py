"""What every reader of someone else's messages shares: a `Transcript` to tell, and the parts that all shapes have."""
