#!/usr/bin/env bash
# Plays the demo in tmux, and saves its first hold as the README's picture. It needs tmux and Node.js.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --quiet

pane() { tmux -L "dsh-watch-picture-$$" "$@"; }
trap 'pane kill-server' EXIT
pane -f /dev/null new-session -d -x 110 -y 18 'env -u NO_COLOR LC_ALL=C.UTF-8 target/debug/dsh-watch demo'

# Waits for words on the screen, and then until it has settled.
await() {
  for _ in $(seq 300); do
    if pane capture-pane -p | grep -qF "$1"; then sleep 1 && return; fi
    sleep 0.2
  done
  echo "the demo never showed: $1" >&2
  exit 1
}

await 'run paused'
pane capture-pane -p -e -N | node scripts/screen-to-svg.mjs >docs/demo.svg
