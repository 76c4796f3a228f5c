global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Each site's series carry its name. The process's own get the label given here.
scrape_configs:
  - job_name: tagstream-serve
    honor_labels: true
    static_configs: [{targets: ["serve:9400"], labels: {site: tagstream}}]
