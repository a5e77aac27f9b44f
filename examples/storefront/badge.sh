#!/bin/sh
# Prints a product's badges as JSON, from a sidecar: badge.sh PRODUCT [URL]
exec curl --silent --show-error --fail-with-body --max-time 5 \
  --get --data-urlencode "product=${1:?name a product}" "${2:-http://127.0.0.1:7411}/v1/badges"
