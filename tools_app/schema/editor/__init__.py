"""A schema as the tool editor sees it: rows of controls, and advice on its design."""
