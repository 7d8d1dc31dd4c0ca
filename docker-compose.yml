# Apache Kafka, the demo's pipeline on two workers, generated traffic, Prometheus and Grafana.
# See docs/deployment.md.
name: faust-sketch

services:
  kafka:
    image: apache/kafka:4.2.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 24
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12
    restart: unless-stopped

  # Draws the secret that workers ask of Prometheus, unless the volume has one already.
  token:
    build: .
    entrypoint: [sh, -c]
    command:
      - >-
        test -s /run/faust-sketch/token ||
        python -c 'import secrets; print(secrets.token_hex())' > /run/faust-sketch/token
    volumes: ["token:/run/faust-sketch"]

  worker:
    build: .
    command: [run, /etc/faust-sketch/demo.toml, --broker, "kafka:19092", --host, 0.0.0.0, --port, "6066"]
    environment:
      FAUST_SKETCH_TOKEN_FILE: /run/faust-sketch/token
    deploy:
      replicas: 2
    ports: ["127.0.0.1::6066"]
    volumes: ["token:/run/faust-sketch:ro"]
    depends_on:
      kafka: { condition: service_healthy }
      token: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:6066/ready')"]
      interval: 10s
      start_period: 90s
    stop_grace_period: 30s # for the last checkpoint
    restart: unless-stopped

  traffic:
    build: .
    command: [traffic, --broker, "kafka:19092"]
    depends_on:
      kafka: { condition: service_healthy }
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.cors.origin=http://127\.0\.0\.1:9090 # by default any site's page may query it
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - token:/run/faust-sketch:ro
    depends_on:
      token: { condition: service_completed_successfully }
    restart: unless-stopped

  # Anyone on this machine may look. There is no account, so nobody can change anything.
  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_SNAPSHOTS_ENABLED: "false"
      GF_SERVER_DOMAIN: 127.0.0.1
      GF_SERVER_ENFORCE_DOMAIN: "true" # against a site that points its own name at loopback
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/faust-sketch.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  kafka:
  token:
