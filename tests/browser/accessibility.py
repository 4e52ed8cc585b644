"""What axe-core finds on a page, by all the rules that it has switched on."""

from pathlib import Path

AXE = (Path(__file__).parent / "vendor/axe-core/axe.min.js").read_text(encoding="utf-8")

# The rules that look at colours, which are all that the dark scheme changes.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]

VIOLATIONS = """async (options) => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false, ...options });
  return violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary.split("\\n")[1]?.trim()}`));
}"""


def violations_on(page, **options):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE)
    return page.evaluate(VIOLATIONS, options)
