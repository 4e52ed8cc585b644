"""Forms for the pages. They turn what was typed into the same records that the API takes."""
