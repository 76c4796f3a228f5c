# tagstream on one machine. See docs/deploying.md.
#
#   echo "TAGSTREAM_TOKEN=$(openssl rand -hex 24)" > .env
#   docker compose up --detach --build
#   docker compose run --rm -T load < beer.stackexchange.com.7z
name: tagstream

x-environment: &environment
  TAGSTREAM_BROKERS: kafka:19092
  TAGSTREAM_STORE: /var/lib/tagstream

x-service: &service
  environment: *environment
  restart: unless-stopped
  # A service takes up to 25 seconds to finish what it holds.
  stop_grace_period: 30s
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    kafka: {condition: service_healthy}
  # Not /readyz: that waits for the first model.
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9400/healthz', timeout=4)"]
    interval: 10s
    timeout: 5s
    start_period: 60s

x-serving: &serving
  <<: *service
  build: {context: ., dockerfile: deploy/Dockerfile.serve}
  volumes: ["store:/var/lib/tagstream:ro"]

x-training: &training
  <<: *service
  build: {context: ., dockerfile: deploy/Dockerfile.train}
  volumes: ["store:/var/lib/tagstream", "cache:/var/cache/tagstream"]

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      # A client is told where to come back to, so containers and the host each need a listener.
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic that a producer creates by accident would expire the history.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 60s

  embedder:
    <<: *serving
    command: [embedder]

  tagger:
    <<: *serving
    command: [tagger]

  api:
    <<: *serving
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    environment:
      <<: *environment
      TAGSTREAM_TOKEN: ${TAGSTREAM_TOKEN:?the API needs a token - put TAGSTREAM_TOKEN=... in .env}

  trainer:
    <<: *training
    command: [trainer, --every, "${RETRAIN_EVERY:-6h}"]

  load:
    <<: *training
    # The trainer's own image: `up --build` leaves a profile's services out, and theirs would go stale.
    image: ${COMPOSE_PROJECT_NAME}-trainer
    pull_policy: never
    profiles: [tools]
    entrypoint: [load-history]
    restart: "no"
    healthcheck: {disable: true}

  prometheus:
    extends: {file: deploy/compose.monitoring.yml, service: prometheus}

  grafana:
    extends: {file: deploy/compose.monitoring.yml, service: grafana}
    depends_on: [prometheus]

volumes:
  kafka:
  store:
  cache:
  prometheus:
  grafana:
