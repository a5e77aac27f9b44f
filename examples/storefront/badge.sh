#!/bin/sh
# Prints a product's badges as JSON, from a sidecar: badge.sh PRODUCT [URL | unix:PATH]
product=${1:?name a product} sidecar=${2:-http://127.0.0.1:7411}
case $sidecar in
unix:*) set -- --unix-socket "${sidecar#unix:}" http://localhost/v1/badges ;;
*) set -- "$sidecar/v1/badges" ;;
esac
exec curl --silent --show-error --fail-with-body --max-time 5 --get --data-urlencode "product=$product" "$@"
