# What the services of ../docker-compose.yml and compose.fresh.yml extend. This file is not run by itself.

x-container: &container
  init: true
  # A broker takes up to 30 s to hand over its partitions.
  stop_grace_period: 45s
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "2" }

x-checks: &checks
  interval: 3s
  timeout: 5s
  retries: 5
  start_period: 3m

x-apache: &apache
  <<: *container
  image: apache/kafka:3.9.1
  # Kafka exits if its last ZooKeeper session has not expired yet.
  restart: on-failure:5
  environment:
    KAFKA_HEAP_OPTS: -Xms128m -Xmx512m
  volumes:
    - ./scripts:/opt/scripts:ro

x-pontoon: &pontoon
  <<: *container
  build: ..
  restart: on-failure
  environment:
    PONTOON_CONTROL: controller-1:9094,controller-2:9094,controller-3:9094
  volumes:
    - ./scripts:/opt/scripts:ro

# Brokers can start in any order. This is for `down`, which stops them while there is a quorum to hand over to.
x-after-controllers: &after-controllers
  controller-1: { condition: service_started }
  controller-2: { condition: service_started }
  controller-3: { condition: service_started }

services:
  apache: *apache

  zookeeper:
    <<: *apache
    command: [/opt/kafka/bin/zookeeper-server-start.sh, /etc/pontoon/node.properties]
    expose: ["2181"]
    healthcheck:
      <<: *checks
      test: [CMD, bash, /opt/scripts/zookeeper-answers.sh, "2181"]

  redis:
    <<: *container
    image: redis:7.4.2-alpine
    restart: on-failure
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --protected-mode, "no", --dir, /data]
    expose: ["6379"]
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  # It depends on no broker: once the brokers are Pontoon's, they cannot be healthy before it runs.
  controller:
    <<: *pontoon
    command: [pontoon, start, /etc/pontoon/node.properties]
    expose: ["9093", "9094", "9096"]
    healthcheck:
      <<: *checks
      test: [CMD, bash, /opt/scripts/kafka-answers.sh, "9093"]

  # One `pontoon` command, run to its end.
  command:
    <<: *pontoon
    restart: "no"

  # A broker, as Apache Kafka in ZooKeeper mode.
  kafka:
    <<: *apache
    command: [bash, /opt/scripts/start-kafka.sh]
    expose: ["9092"]
    depends_on:
      <<: *after-controllers
      zookeeper: { condition: service_healthy }
    healthcheck: &broker-check
      <<: *checks
      test: [CMD, bash, /opt/scripts/kafka-answers.sh, "9092"]

  # A broker, as Pontoon, with the config that `pontoon migrate broker` wrote to its volume.
  pontoon: &pontoon-broker
    <<: *pontoon
    command: [pontoon, start, /var/lib/kafka/data/pontoon.properties]
    expose: ["9092"]
    depends_on: *after-controllers
    healthcheck: *broker-check

  # A Pontoon broker that never was anything else.
  fresh-broker:
    <<: *pontoon-broker
    command: [pontoon, start, /etc/pontoon/node.properties]
