# A Kafka cluster on ZooKeeper, under traffic, with Pontoon's controllers standing by. docs/docker.md migrates it.
#
# A broker is one service for its whole life. It is Apache Kafka until .env has a line such as BROKER_1=pontoon, so
# its host name, ports and volume stay the same, and the old and the new can never run side by side.
name: pontoon

services:
  zookeeper:
    extends: { file: deploy/services.yml, service: zookeeper }
    volumes:
      - ./deploy/migration/zookeeper.properties:/etc/pontoon/node.properties:ro
      - zookeeper:/var/lib/kafka/data

  redis:
    extends: { file: deploy/services.yml, service: redis }
    ports: ["127.0.0.1:16379:6379"]
    volumes:
      - redis:/data

  controller-1:
    extends: { file: deploy/services.yml, service: controller }
    ports: ["127.0.0.1:19094:9094", "127.0.0.1:19096:19096"]
    volumes:
      - ./deploy/migration/controller-1.properties:/etc/pontoon/node.properties:ro
      - controller-1:/var/lib/pontoon

  controller-2:
    extends: { file: deploy/services.yml, service: controller }
    ports: ["127.0.0.1:19194:9094", "127.0.0.1:19196:19196"]
    volumes:
      - ./deploy/migration/controller-2.properties:/etc/pontoon/node.properties:ro
      - controller-2:/var/lib/pontoon

  controller-3:
    extends: { file: deploy/services.yml, service: controller }
    ports: ["127.0.0.1:19294:9094", "127.0.0.1:19296:19296"]
    volumes:
      - ./deploy/migration/controller-3.properties:/etc/pontoon/node.properties:ro
      - controller-3:/var/lib/pontoon

  broker-1:
    extends: { file: deploy/services.yml, service: "${BROKER_1:-kafka}" }
    ports: ["127.0.0.1:19092:19092"]
    volumes:
      - ./deploy/migration/broker-1.properties:/etc/pontoon/node.properties:ro
      - broker-1:/var/lib/kafka/data

  broker-2:
    extends: { file: deploy/services.yml, service: "${BROKER_2:-kafka}" }
    ports: ["127.0.0.1:19192:19192"]
    volumes:
      - ./deploy/migration/broker-2.properties:/etc/pontoon/node.properties:ro
      - broker-2:/var/lib/kafka/data

  broker-3:
    extends: { file: deploy/services.yml, service: "${BROKER_3:-kafka}" }
    ports: ["127.0.0.1:19292:19292"]
    volumes:
      - ./deploy/migration/broker-3.properties:/etc/pontoon/node.properties:ro
      - broker-3:/var/lib/kafka/data

  # Writes 0, 1, 2 and so on, and logs each acknowledgement.
  producer:
    extends: { file: deploy/services.yml, service: apache }
    command:
      - /opt/kafka/bin/kafka-verifiable-producer.sh
      - --bootstrap-server=broker-1:9092,broker-2:9092,broker-3:9092
      - --topic=numbers
      - --throughput=20
      - --producer.config=/etc/pontoon/producer.properties
    volumes:
      - ./deploy/migration/producer.properties:/etc/pontoon/producer.properties:ro
    depends_on: &after-brokers
      broker-1: { condition: service_healthy }
      broker-2: { condition: service_healthy }
      broker-3: { condition: service_healthy }

  # Logs each number that it reads.
  consumer:
    extends: { file: deploy/services.yml, service: apache }
    command:
      - /opt/kafka/bin/kafka-console-consumer.sh
      - --bootstrap-server=broker-1:9092,broker-2:9092,broker-3:9092
      - --topic=numbers
      - --group=readers
      - --from-beginning
    depends_on: *after-brokers

  # The profile bridge-release: brokers 4 and 5 are Kafka 3.9 with zookeeper.metadata.migration.enable, and 6 and 7 are
  # Pontoon's. `docker compose up -d --wait bridge-consumer` starts them without the brokers and clients above.
  broker-4:
    profiles: [bridge-release]
    extends: { file: deploy/services.yml, service: kafka }
    ports: ["127.0.0.1:19392:19392"]
    volumes:
      - ./deploy/bridge-release/broker-4.properties:/etc/pontoon/node.properties:ro
      - broker-4:/var/lib/kafka/data

  broker-5:
    profiles: [bridge-release]
    extends: { file: deploy/services.yml, service: kafka }
    ports: ["127.0.0.1:19492:19492"]
    volumes:
      - ./deploy/bridge-release/broker-5.properties:/etc/pontoon/node.properties:ro
      - broker-5:/var/lib/kafka/data

  takeover:
    profiles: [bridge-release]
    extends: { file: deploy/services.yml, service: command }
    command: [bash, /opt/scripts/take-over.sh]
    depends_on:
      redis: { condition: service_started }
      controller-1: { condition: service_healthy }
      controller-2: { condition: service_healthy }
      controller-3: { condition: service_healthy }
      broker-4: { condition: service_healthy }
      broker-5: { condition: service_healthy }

  broker-6:
    profiles: [bridge-release]
    extends: { file: deploy/services.yml, service: fresh-broker }
    ports: ["127.0.0.1:19592:19592"]
    volumes:
      - ./deploy/bridge-release/broker-6.properties:/etc/pontoon/node.properties:ro
      - broker-6:/var/lib/kafka/data
    depends_on: &after-takeover
      takeover: { condition: service_completed_successfully }

  broker-7:
    profiles: [bridge-release]
    extends: { file: deploy/services.yml, service: fresh-broker }
    ports: ["127.0.0.1:19692:19692"]
    volumes:
      - ./deploy/bridge-release/broker-7.properties:/etc/pontoon/node.properties:ro
      - broker-7:/var/lib/kafka/data
    depends_on: *after-takeover

  bridge-producer:
    profiles: [bridge-release]
    extends: { file: deploy/services.yml, service: apache }
    command:
      - /opt/kafka/bin/kafka-verifiable-producer.sh
      - --bootstrap-server=broker-4:9092,broker-5:9092,broker-6:9092,broker-7:9092
      - --topic=bridged-numbers
      - --throughput=20
      - --producer.config=/etc/pontoon/producer.properties
    volumes:
      - ./deploy/migration/producer.properties:/etc/pontoon/producer.properties:ro
    depends_on:
      broker-6: { condition: service_healthy }
      broker-7: { condition: service_healthy }

  bridge-consumer:
    profiles: [bridge-release]
    extends: { file: deploy/services.yml, service: apache }
    command:
      - /opt/kafka/bin/kafka-console-consumer.sh
      - --bootstrap-server=broker-4:9092,broker-5:9092,broker-6:9092,broker-7:9092
      - --topic=bridged-numbers
      - --group=bridged-readers
      - --from-beginning
    depends_on:
      bridge-producer: { condition: service_started }

volumes:
  zookeeper:
  redis:
  controller-1:
  controller-2:
  controller-3:
  broker-1:
  broker-2:
  broker-3:
  broker-4:
  broker-5:
  broker-6:
  broker-7:
