apiVersion: 1

datasources:
  - name: Prometheus
    uid: leadhand-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9478
    isDefault: true
    jsonData:
      timeInterval: 15s # The scrape interval
