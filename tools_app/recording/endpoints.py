"""What a path under a recorder's URL asks for."""

from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from tools_app.apis import VENDORS, azure
from tools_app.apis.dialect import endpoint, versions_in_query
from tools_app.apis.vendor import Vendor
from tools_app.recording.downstream import Downstream


@dataclass(frozen=True)
class Endpoint:
    """A path that asks for a model's reply, in one vendor's API."""

    api: str
    # Gemini has the model's name, and whether to stream, in the path.
    path_fields: dict[str, str]
    # What an Azure client has put before the path, and the part of the query that names a version or a beta.
    prefix: str = ""
    query: str = ""

    @classmethod
    def of(cls, downstream: Downstream) -> "Endpoint | None":
        for api, vendor in VENDORS.items() if downstream.method == "POST" else ():
            is_openai = vendor.dialect.vendor == "openai"
            path = azure.without_prefix(downstream.path) if is_openai else downstream.path
            if found := vendor.route.fullmatch(path):
                prefix = downstream.path.removesuffix(path)
                return cls(api, found.groupdict("v1beta"), prefix, versions_in_query(downstream.query))
        return None

    @property
    def vendor(self) -> Vendor:
        return VENDORS[self.api]

    @property
    def path(self) -> str:
        """The path to call under a model's base URL."""
        return self.vendor.path.format(**self.path_fields)

    @property
    def as_sent(self) -> str:
        return endpoint(self.prefix, self.path, self.query)

    @property
    def model(self) -> str:
        return unquote(self.path_fields.get("model", ""))

    @property
    def is_streamed(self) -> bool:
        return self.path_fields.get("action", "").startswith("stream")

    def under_name(self, model: str) -> "Endpoint":
        """Returns it with the name to record, for an API whose own paths have none."""
        return replace(self, path_fields=self.path_fields | {"model": model})

    def for_model(self, name: str) -> "Endpoint":
        fields = {"version": "v1beta", "model": quote(name.removeprefix("models/"), safe="")}
        return Endpoint(self.api, self.path_fields and self.path_fields | fields)


def vendor_of(downstream: Downstream) -> Vendor:
    """Returns the vendor whose errors this application can read, going by its path and headers."""
    if endpoint := Endpoint.of(downstream):
        return endpoint.vendor
    if "anthropic-version" in downstream.headers or downstream.path.startswith("/v1/messages"):
        return VENDORS["anthropic"]
    is_gemini = "x-goog-api-key" in downstream.headers or downstream.path.startswith(
        ("/v1beta/", "/v1alpha/")
    )
    return VENDORS["gemini" if is_gemini else "openai-chat"]
