apiVersion: 1

providers:
  - name: leadhand
    type: file
    options:
      path: /etc/grafana/dashboards
