apiVersion: 1
providers:
  - name: faust-sketch
    type: file
    options: { path: /etc/grafana/dashboards }
