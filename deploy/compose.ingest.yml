# Adds `tagstream ingest`, for a topic of the site's in the stack's Kafka. See docs/deploying.md.
#
#   echo "INGEST=--source debezium --topic site.public.questions" >> .env
#   docker compose --file docker-compose.yml --file deploy/compose.ingest.yml up --detach --build
services:
  ingest:
    extends: {file: docker-compose.yml, service: embedder}
    command: ingest ${INGEST:?put its options in .env, as INGEST=--source ... --topic ...}
    environment:
      # Only if it is set, since it may hold a password.
      TAGSTREAM_SCHEMA_REGISTRY:
