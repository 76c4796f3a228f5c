# tagstream with no Kafka: one container, and Prometheus and Grafana to watch it. See docs/deploying.md.
#
#   echo "TAGSTREAM_TOKEN=$(openssl rand -hex 24)" > .env
#   echo "SITES=beer tea" >> .env
#   docker compose --env-file .env --file deploy/compose.serve.yml up --detach --build
name: tagstream

services:
  serve:
    build: {context: .., dockerfile: deploy/Dockerfile.train}
    # Each site is a folder here.
    working_dir: /var/lib/tagstream
    command: serve ${SITES:-site} --host 0.0.0.0 --port 8000
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["sites:/var/lib/tagstream", "cache:/var/cache/tagstream"]
    environment:
      TAGSTREAM_TOKEN: ${TAGSTREAM_TOKEN:?the API needs a token - put TAGSTREAM_TOKEN=... in .env}
    restart: unless-stopped
    stop_grace_period: 30s
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9400/healthz', timeout=4)"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  prometheus:
    extends: {file: compose.monitoring.yml, service: prometheus}
    volumes: ["./prometheus/prometheus.serve.yml:/etc/prometheus/prometheus.yml:ro"]

  grafana:
    extends: {file: compose.monitoring.yml, service: grafana}
    depends_on: [prometheus]

volumes:
  sites:
  cache:
  prometheus:
  grafana:
