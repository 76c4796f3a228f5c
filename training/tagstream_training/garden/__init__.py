"""Tending a site's vocabulary. See docs/review.md."""
