"""Limits on input, each set above what real sites send."""

MAX_ID_CHARS = 512
MAX_TAG_CHARS = 200
MAX_TAGS = 100
MAX_ALLOWED_TAGS = 10_000
MAX_SYNONYMS = 1_000
MAX_TOP_K = 100
MAX_CONTEXT_BYTES = 4096
MAX_CONTEXT_DEPTH = 32

# Longer text is cut, not refused.
TITLE_CHARS = 2_000
BODY_CHARS = 30_000

DEFAULT_TOP_K = 5
