global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# The dashboard and the alerts group by `job` and `site`. DNS finds every container of a scaled service.
# A process that serves named sites gives its own `site` labels, and these are kept.
scrape_configs:
  - job_name: tagstream-embedder
    honor_labels: true
    dns_sd_configs: [{names: [embedder], type: A, port: 9400}]
    relabel_configs: &site [{target_label: site, replacement: tagstream}]
  - job_name: tagstream-tagger
    honor_labels: true
    dns_sd_configs: [{names: [tagger], type: A, port: 9400}]
    relabel_configs: *site
  - job_name: tagstream-api
    honor_labels: true
    dns_sd_configs: [{names: [api], type: A, port: 9400}]
    relabel_configs: *site
  - job_name: tagstream-trainer
    honor_labels: true
    dns_sd_configs: [{names: [trainer], type: A, port: 9400}]
    relabel_configs: *site
  - job_name: tagstream-ingest
    honor_labels: true
    dns_sd_configs: [{names: [ingest], type: A, port: 9400}]
    relabel_configs: *site
