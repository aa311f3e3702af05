"""Gating the tool calls of coding agents, through their own hooks."""
