"""The tools that need the engine itself: sub-agents, earlier sessions and a session's MCP servers."""
