"""A workspace's tools and models: adding to them from outside, and trying a tool."""
