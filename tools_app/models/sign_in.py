"""The browsers that are signed in, as the host or as a guest."""

from django.db import models


class SignIn(models.Model):
    """A browser that is signed in. Its cookie is good for as long as this row exists."""

    key_digest = models.CharField(max_length=64, unique=True)
    # Null for the host.
    guest = models.ForeignKey("Workspace", models.CASCADE, null=True, related_name="sign_ins")
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"since {self.created}"
