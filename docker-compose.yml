# Apache Kafka, the demo's pipeline on two workers, generated traffic and Prometheus.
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
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - token:/run/faust-sketch:ro
    depends_on:
      token: { condition: service_completed_successfully }
    restart: unless-stopped

volumes:
  kafka:
  token:
