"""The ways in: MCP, HTTP and the command line. They hold no logic."""
