#!/usr/bin/env bash
# A health check: succeeds if ZooKeeper serves on the given port. It listens before it has loaded its data.
set -eu
exec 3<>"/dev/tcp/127.0.0.1/$1"
printf srvr >&3
grep -q '^Mode:' <&3
