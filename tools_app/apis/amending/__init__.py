"""Sends an application's request again, with a rerun's edits and the turns since, in place of one that we rebuild."""
