"""What a moderator is shown, and what their verdicts write. See docs/review.md."""
