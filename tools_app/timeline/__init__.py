"""How a log is shown: its rows, the inspector, and the markup of the data in them."""
