# docker compose -f config/monitoring/compose.yml up -d
#
# A bridged container cannot reach the host's loopback, where the daemon listens. So both share the host's network,
# and each binds to loopback itself. Their usual ports, 9090 and 3000, are left to the servers that agents start.
name: leadhand-monitoring

services:
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: host
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=127.0.0.1:9478
      # By default any web page may read the API.
      - --web.cors.origin=http://127\.0\.0\.1:9478
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    network_mode: host
    restart: unless-stopped
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SERVER_HTTP_PORT: "9479"
      # Anyone on this machine may look, and there is no account with a default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/goals.json
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/leadhand.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/leadhand.yml:ro
      - ../../dashboards:/etc/grafana/dashboards:ro

volumes:
  prometheus:
