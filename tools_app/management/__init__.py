"""The app's management commands, and the options that they share."""
