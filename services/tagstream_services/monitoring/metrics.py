"""Every metric, declared here and nowhere else. No label ever holds a user's text."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from tagstream_services.monitoring.by_site import BySite

disable_created_metrics()  # type: ignore[no-untyped-call]

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

# Every service
HEALTHY = BySite(Gauge, "tagstream_healthy", "1 while /healthz passes.", ["service"])
READY = BySite(Gauge, "tagstream_ready", "1 while /readyz passes.", ["service"])
ERRORS = BySite(Counter, "tagstream_errors_total", "Faults that the service outlived.", ["service", "kind"])
DEAD_LETTERS = BySite(Counter, "tagstream_dead_letters_total", "Records sent to dead-letters.", ["topic", "reason"])

# The workers
RECORDS = BySite(
    Counter, "tagstream_records_total", "Records handled and delivered, by outcome.", ["service", "outcome"]
)
BATCH_SIZE = BySite(
    Histogram,
    "tagstream_batch_size",
    "Records in a batch.",
    ["service"],
    buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024),
)
STAGE_SECONDS = BySite(
    Histogram,
    "tagstream_stage_seconds",
    "A batch's time in each stage: wait (its oldest record, in Kafka), compute and deliver.",
    ["service", "stage"],
    buckets=SECONDS,
)
END_TO_END_SECONDS = BySite(
    Histogram,
    "tagstream_question_to_suggestion_seconds",
    "From a question's arrival in Kafka to its suggestion's delivery.",
    ["service"],
    buckets=SECONDS,
)
EXPIRED = BySite(
    Counter,
    "tagstream_expired_records_total",
    "Records that left the topic before they were read.",
    ["service", "topic"],
)
LAG = BySite(
    Gauge, "tagstream_lag_records", "Records not yet taken from a partition.", ["service", "topic", "partition"]
)

# The API, which also counts records, batches and stages
HTTP_REQUESTS = BySite(Counter, "tagstream_http_requests_total", "Requests answered.", ["route", "status"])
HTTP_SECONDS = BySite(
    Histogram, "tagstream_http_request_seconds", "From a request to its answer.", ["route"], buckets=SECONDS
)
HTTP_QUEUED = BySite(Gauge, "tagstream_http_queued_questions", "Questions accepted and not yet answered.")

# Whatever serves a model
MODEL_INFO = BySite(Gauge, "tagstream_model_info", "1 for the model now serving.", ["version", "encoder", "provider"])
MODEL_CREATED = BySite(Gauge, "tagstream_model_created_timestamp_seconds", "When that model was trained.", ["version"])
CPU_FALLBACK = BySite(Gauge, "tagstream_cpu_fallback", "1 if a GPU build with --device auto found no usable GPU.")
MODEL_SWAPS = BySite(Counter, "tagstream_model_swaps_total", "Times that one model replaced another.")
MODEL_LOAD_FAILURES = BySite(
    Counter, "tagstream_model_load_failures_total", "Failures to follow the store, by cause: store or model.", ["cause"]
)
MODEL_STALE = BySite(
    Gauge, "tagstream_model_stale", "1 while the store is unreachable or its live model will not load."
)
CATALOGUE_ENTRIES = BySite(Gauge, "tagstream_catalogue_entries", "Entries in the live catalogue.")
CATALOGUE_CONFLICTS = BySite(
    Gauge, "tagstream_catalogue_conflicts", "Entries whose parents or synonyms are being ignored."
)
CATALOGUE_STALE = BySite(Gauge, "tagstream_catalogue_stale", "1 while the catalogue topic cannot be read.")

# The trainer's reports, from the store, by every service that follows it
STORE_PINNED = BySite(Gauge, "tagstream_store_pinned", "1 while a rollback holds the live version.")
RETRAIN_RUNS = BySite(Gauge, "tagstream_retrain_runs", "The trainer's runs so far, by outcome.", ["outcome"])
RETRAIN_OUTCOME = BySite(Gauge, "tagstream_retrain_last_outcome", "1 for the last run's outcome.", ["outcome"])
RETRAIN_REJECTED = BySite(
    Gauge, "tagstream_retrain_rejected", "1 from a rejection until the live version next changes."
)
RETRAIN_FINISHED = BySite(
    Gauge,
    "tagstream_retrain_finished_timestamp_seconds",
    "When the last run ended: any, or a successful one, which left the live model up to date.",
    ["run"],
)
RETRAIN_SECONDS = BySite(Gauge, "tagstream_retrain_seconds", "How long the last run that trained a model took.")
GATE_NDCG = BySite(Gauge, "tagstream_gate_ndcg", "nDCG@5 at the last gate.", ["slice", "model"])
LIVE_DECISIONS = BySite(
    Gauge, "tagstream_live_decisions", "Reviewed decisions that report a version's tags.", ["version"]
)
LIVE_QUALITY = BySite(
    Gauge,
    "tagstream_live_quality",
    "acceptance, precision, recall and auto_precision, by version.",
    ["version", "measure"],
)
SUSPENDED_TAGS = BySite(Gauge, "tagstream_suspended_tags", "Tags that the live guard keeps from being auto-applied.")
