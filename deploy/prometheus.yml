global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: faust-sketch
    authorization:
      credentials_file: /run/faust-sketch/token
    # The service's name resolves to every one of its containers.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 6066
        refresh_interval: 5s
