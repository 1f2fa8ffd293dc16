apiVersion: 1
providers:
  - name: a2ing
    type: file
    options: {path: /etc/grafana/dashboards}
