"""A tool with its sensitive values masked, for a file from which it will be imported and used."""

from tools_app.loop.masking import Mask
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import MASK
from tools_app.net.outbound import SECRET


def masked_for_use(tool: ToolSpec, mask: Mask) -> ToolSpec:
    """A masked copy that can still be saved."""
    masked = mask.tool(tool) if mask.values else tool
    if masked == tool:
        return tool
    # A header cannot hold a mask. As a secret with no value, it asks to be entered.
    headers = masked.implementation.get("headers", {})
    hidden = {name: SECRET for name, value in headers.items() if MASK in value}
    implementation = masked.implementation | ({"headers": headers | hidden} if hidden else {})
    return masked.model_copy(update={"implementation": implementation})
