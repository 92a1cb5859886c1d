global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tokenyard
    # A server with --api-keys wants one here too: `authorization: {credentials_file: ...}`.
    static_configs:
      - targets: ["tokenyard:8000"]
