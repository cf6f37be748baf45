#!/usr/bin/env bash
# A health check: succeeds if the given port answers ApiVersions. A node listens before it serves, so connecting is
# not enough.
set -eu
exec 3<>"/dev/tcp/127.0.0.1/$1"
# Length 10, API key 18, version 0, correlation id 1, no client id.
printf '\x00\x00\x00\x0a\x00\x12\x00\x00\x00\x00\x00\x01\xff\xff' >&3
[ "$(head -c 4 <&3 | wc -c)" -eq 4 ]
