#!/usr/bin/env bash
# Starts Apache Kafka in ZooKeeper mode, unless the volume has been given to Pontoon. After finalize, ZooKeeper is
# stale, and a broker that believed it could truncate or delete data.
set -eu
if [ -e /var/lib/kafka/data/pontoon.properties ]; then
  echo "Error: this broker has been replaced with a Pontoon one, so Kafka will not start on its volume." >&2
  echo "Fix: put its line, such as BROKER_1=pontoon, back in .env. To roll back instead, before finalize," >&2
  echo "delete pontoon.properties from the volume." >&2
  exit 3
fi
exec /opt/kafka/bin/kafka-server-start.sh /etc/pontoon/node.properties
