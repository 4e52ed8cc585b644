"""The part of a session that says how far search, the audit and the overview have caught up with it."""

from django.db import models


class SessionIndex(models.Model):
    """Stamps for the derived tables, which are filled after a turn so that the turn does not pay for them."""

    indexed_seq = models.PositiveIntegerField(default=0)
    # The stamp of the mask that the indexed steps were read under.
    indexed_mask = models.CharField(max_length=30, blank=True)
    needs_indexing = models.BooleanField(default=False)
    # The version of the findings' rules by which the overview counts it. 0 when it must be counted again.
    tallied_rules = models.PositiveIntegerField(default=0)

    class Meta:
        abstract = True
