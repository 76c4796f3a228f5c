"""Limits on input, each set above what real sites send."""

MAX_ID_CHARS = 512
MAX_TAG_CHARS = 200
MAX_TAGS = 100
MAX_ALLOWED_TAGS = 10_000
MAX_SYNONYMS = 1_000
MAX_TOP_K = 100
MAX_CONTEXT_BYTES = 4096
MAX_CONTEXT_DEPTH = 32
# A Kafka record, once decompressed. What tagstream writes fits a broker's default limit.
MAX_RECORD_BYTES = 2 << 20
MAX_OUTPUT_BYTES = 1_000_000
# An HTTP request.
MAX_REQUEST_BYTES = 4 << 20
MAX_HEADER_BYTES = 256 << 10
MAX_REQUEST_QUESTIONS = 256
MAX_REQUEST_RECORDS = 5_000

# Longer text is cut, not refused.
TITLE_CHARS = 2_000
# A body, before it is cleaned and after.
RAW_BODY_CHARS = 100_000
BODY_CHARS = 30_000

DEFAULT_TOP_K = 5

# Files. An archive may unpack to the allowance plus this many times its own size.
MAX_ROW_CHARS = 16 * 2**20
UNPACK_ALLOWANCE_BYTES = 256 * 2**20
MAX_UNPACK_RATIO = 100
MAX_JSON_DEPTH = 200
MAX_ARCHIVE_DEPTH = 3
MAX_ARCHIVE_FILES = 10_000
