global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: a2ing
    # One target for each container, so that `--scale worker=3` is followed.
    dns_sd_configs:
      - {names: [worker], type: A, port: 8000, refresh_interval: 10s}
    # The dashboard picks a deployment by namespace and job.
    relabel_configs:
      - {target_label: namespace, replacement: compose}
