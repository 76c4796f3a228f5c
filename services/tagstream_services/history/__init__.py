"""The site's decisions and catalogue, as their topics hold them, in Kafka or in SQLite."""
