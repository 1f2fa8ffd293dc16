# A stack to try a2ing on one machine, fed with handwritten digits. See docs/deploy.md.
#
#   docker compose -f deploy/compose.yaml up --build
#
# Only the console asks for credentials, so every port is published on loopback alone.
name: a2ing

x-a2ing: &a2ing
  build: ..
  restart: on-failure
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    A2ING_KAFKA_BOOTSTRAP_SERVERS: kafka:19092
    A2ING_DIMENSION: "64"
  depends_on:
    worker: {condition: service_healthy}

services:
  kafka:
    image: docker.io/apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  worker:
    <<: *a2ing
    command: [serve]
    stop_grace_period: 30s
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      interval: 5s
      retries: 24

  # DEMO_OPTIONS=--no-oracle leaves the label requests for you to answer in the console.
  demo:
    <<: *a2ing
    build:
      context: ..
      args: {EXTRA: demo}
    command: demo --attach a2ing --bootstrap-servers kafka:19092 ${DEMO_OPTIONS:-}

  # It makes a new token at each start, and logs the link that holds it.
  console:
    <<: *a2ing
    ports: ["127.0.0.1:8080:8080"]
    entrypoint:
      - sh
      - -ec
      - |
        export A2ING_CONSOLE_TOKEN="$$(python3 -c 'import secrets; print(secrets.token_hex(16))')"
        echo "Open http://localhost:8080/#token=$$A2ING_CONSOLE_TOKEN" >&2
        exec a2ing console "$$@"
      - console
    command: [--host, 0.0.0.0]

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/a2ing/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro

  grafana:
    image: docker.io/grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/a2ing.json
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/a2ing.yaml:ro
      - ./grafana/providers.yaml:/etc/grafana/provisioning/dashboards/a2ing.yaml:ro
      - ../helm/a2ing/files/dashboard.json:/etc/grafana/dashboards/a2ing.json:ro

volumes:
  kafka:
