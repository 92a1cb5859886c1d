apiVersion: 1
providers:
  - name: Tokenyard
    type: file
    options:
      path: /etc/grafana/dashboards
