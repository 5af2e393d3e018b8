"""The paired comparison: the same tasks through `claude -p`, with and without the plugin."""
