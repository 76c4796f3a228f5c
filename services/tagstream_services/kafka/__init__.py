"""Everything that talks to Kafka. `cluster`, `security` and `specs` import no client, so the CLI can load them."""
