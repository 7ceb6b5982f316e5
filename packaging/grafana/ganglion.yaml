# Gives Grafana gmetad as a data source, and Ganglion's dashboards. Copy this file into
# both datasources/ and dashboards/ of /etc/grafana/provisioning; each reads its own part.
apiVersion: 1

datasources:
  - name: Ganglion
    uid: ganglion
    type: prometheus
    access: proxy
    url: http://127.0.0.1:8640/prometheus
    jsonData:
      httpMethod: POST
      prometheusType: Prometheus
      prometheusVersion: 3.16.0
      timeInterval: 15s # how often gmetad polls
      manageAlerts: false # gmetad's rules are on its own pages
      # With http_token in gmetad.conf, take the # off these three lines.
      # httpHeaderName1: Authorization
    # secureJsonData:
    #   httpHeaderValue1: Bearer $__file{/etc/ganglia/grafana.token}

providers:
  - name: Ganglion
    folder: Ganglion
    type: file
    options:
      path: /usr/share/ganglion/grafana/dashboards
