#!/usr/bin/env bash
# Returns once every replica is in sync, which is when the next broker may be stopped.
set -eu
while [ "$SECONDS" -lt 300 ]; do
  if behind=$(/opt/kafka/bin/kafka-topics.sh --bootstrap-server broker-1:9092,broker-2:9092,broker-3:9092 \
    --describe --under-replicated-partitions) && [[ $behind != *Partition:* ]]; then
    echo "Every replica is in sync."
    exit 0
  fi
  sleep 1
done
printf 'Error: after 5 minutes, not every replica is known to be in sync.\n%s\n' "$behind" >&2
echo "Fix: stop no other broker. See \`docker compose ps\`, and the brokers' logs." >&2
exit 4
