"""Suggestions over HTTP, and the playground. See docs/api.md."""
