#!/usr/bin/env bash
# Builds the image with buildah, with no container engine, and runs it with no network and nowhere to write.
# Needs root, buildah, iproute2 and curl. Arguments go to the build:
#
#     loadtests/drills/image.sh --build-arg TOKENIZERS=gpt2
set -euo pipefail
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
image=localhost/tokenyard-drill

if [ "${1:-}" != --offline ]; then
  cd "$(dirname "$0")/../.."
  buildah build --tag "$image" "$@" .
  exec unshare --net loadtests/drills/image.sh --offline
fi

expect() {
  if [ "$2" = "$3" ]; then echo "ok     $1"; else echo "FAILED $1: got '$2', not '$3'" && exit 1; fi
}
# Prints one of the image's lists of arguments, each followed by a NUL.
configured() {
  buildah inspect --type image --format "{{range .Docker.Config.$1}}{{.}}{{printf \"\\x00\"}}{{end}}" "$image"
}
inside() { buildah run --network host "$container" -- "$@"; }
healthy() { inside "${health_check[@]:1}" 2>/dev/null && echo yes || echo no; }

ip link set lo up
container=$(buildah from "$image")
root=$(buildah mount "$container")
trap 'kill "${server:-}" 2>/dev/null || true; wait; buildah rm "$container" >/dev/null' EXIT
readarray -d '' command < <(configured Entrypoint && configured Cmd)
readarray -d '' health_check < <(configured Healthcheck.Test)

expect "it has no compiler" "$(inside sh -c 'command -v cc || command -v gcc || command -v g++ || echo none')" none
# buildah has no read-only root, so the image's user loses every place where it could write.
find "$root" -xdev -type d -perm -o+w -exec chmod o-w {} +
expect "it can write nowhere" "$(inside sh -c 'find / -xdev -type d -writable 2>/dev/null; echo nowhere')" nowhere
expect "the health check fails with no server" "$(healthy)" no

log=$(mktemp)
inside env TOKENYARD_WORKERS=2 "${command[@]}" 2>"$log" &
runner=$!
curl --silent --retry 120 --retry-delay 1 --retry-connrefused --output /dev/null 127.0.0.1:8000/readyz || cat "$log"
until grep --quiet 'Serving on' "$log"; do kill -0 "$runner" && sleep 0.1; done
server=$(grep 'Serving on' "$log" | grep --only-matching '"pid": [0-9]*' | cut --delimiter ' ' --fields 2)

expect "it runs as user 10001" "$(stat --format %u "/proc/$server")" 10001
expect "the health check passes" "$(healthy)" yes
expect "it encodes" "$(curl --silent 127.0.0.1:8000/encode --data '{"tokenizer": "gpt2", "text": "Hello world"}')" \
  '{"tokenizer":"gpt2@1","count":2,"ids":[15496,995]}'
expect "it prices" "$(curl --silent 127.0.0.1:8000/count --data '{"model": "gpt-4o", "text": "Hi"}' | grep -c USD)" 1
kill "$server"
wait "$runner" && status=0 || status=$?
expect "SIGTERM stops it in good order" "$status" 0
rm "$log"
du --summarize --block-size=M "$root/opt/tokenyard" "$root/store"
