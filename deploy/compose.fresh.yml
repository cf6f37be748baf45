# A cluster born without ZooKeeper: three Pontoon controllers, three Pontoon brokers and Redis. See docs/docker.md.
name: pontoon-fresh

services:
  redis:
    extends: { file: services.yml, service: redis }
    ports: ["127.0.0.1:26379:6379"]
    volumes:
      - redis:/data

  controller-1:
    extends: { file: services.yml, service: controller }
    ports: ["127.0.0.1:29094:9094"]
    volumes:
      - ./fresh/controller-1.properties:/etc/pontoon/node.properties:ro
      - controller-1:/var/lib/pontoon

  controller-2:
    extends: { file: services.yml, service: controller }
    ports: ["127.0.0.1:29194:9094"]
    volumes:
      - ./fresh/controller-2.properties:/etc/pontoon/node.properties:ro
      - controller-2:/var/lib/pontoon

  controller-3:
    extends: { file: services.yml, service: controller }
    ports: ["127.0.0.1:29294:9094"]
    volumes:
      - ./fresh/controller-3.properties:/etc/pontoon/node.properties:ro
      - controller-3:/var/lib/pontoon

  broker-1:
    extends: { file: services.yml, service: fresh-broker }
    ports: ["127.0.0.1:29092:29092"]
    volumes:
      - ./fresh/broker-1.properties:/etc/pontoon/node.properties:ro
      - broker-1:/var/lib/kafka/data

  broker-2:
    extends: { file: services.yml, service: fresh-broker }
    ports: ["127.0.0.1:29192:29192"]
    volumes:
      - ./fresh/broker-2.properties:/etc/pontoon/node.properties:ro
      - broker-2:/var/lib/kafka/data

  broker-3:
    extends: { file: services.yml, service: fresh-broker }
    ports: ["127.0.0.1:29292:29292"]
    volumes:
      - ./fresh/broker-3.properties:/etc/pontoon/node.properties:ro
      - broker-3:/var/lib/kafka/data

volumes:
  redis:
  controller-1:
  controller-2:
  controller-3:
  broker-1:
  broker-2:
  broker-3:
