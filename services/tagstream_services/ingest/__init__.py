"""A site's own topics into ours: its database's change stream, or its webhooks. See docs/ingest.md."""
