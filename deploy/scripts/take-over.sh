#!/usr/bin/env bash
# Makes Pontoon the cluster's controller. Every `up` runs this again, also after finalize, which `start` would refuse.
set -eu
if [[ $(pontoon migrate status --json) != *'"phase":"finalized"'* ]]; then
  exec pontoon migrate start --yes
fi
