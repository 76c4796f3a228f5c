# Several sites on one Kafka and one set of services. See docs/deploying.md.
#
#   docker compose --file docker-compose.yml --file deploy/compose.sites.yml up --detach --build
x-sites: &sites
  environment: {TAGSTREAM_SITES: /etc/tagstream/sites/sites.toml}
  # The folder holds sites.toml, and the token files that it names.
  volumes: ["${SITES_FOLDER:-./sites}:/etc/tagstream/sites:ro"]

services:
  embedder: *sites
  tagger: *sites
  api: *sites
  trainer: *sites
