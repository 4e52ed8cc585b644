"""The browsers that are signed in as the host."""

from django.db import models


class SignIn(models.Model):
    """A browser that is signed in as the host. Its cookie is good for as long as this row exists."""

    key_digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"since {self.created}"
