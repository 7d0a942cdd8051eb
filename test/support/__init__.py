"""Scenes, scoring and an MCP client, shared by the tests and the benchmarks."""
