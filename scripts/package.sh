#!/usr/bin/env bash
# Builds a wheel and a plain archive for this kind of machine, into the folder given or else dist/.
# It needs Rust and Python with its venv module, and fetches maturin and zig by itself.
set -euo pipefail
out=$(mkdir -p "${1:-$(dirname "$0")/../dist}" && cd "${1:-$(dirname "$0")/../dist}" && pwd)
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

packages=(maturin==1.17.1)
options=(--release --out "$scratch")
if [[ $(uname -s) == Linux ]]; then
  # zig links against glibc 2.17 whatever this machine has, and maturin checks that nothing newer is needed.
  packages+=(ziglang==0.15.2)
  options+=(--zig --compatibility manylinux2014)
fi
tools=${CARGO_TARGET_DIR:-$PWD/target}/packaging
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check --only-binary=:all: "${packages[@]}"
PATH=$tools/bin:$PATH maturin build "${options[@]}"

# The archive takes its binary from the wheel, so that both hold the same one.
wheel=$(echo "$scratch"/*.whl)
python3 -m zipfile --extract "$wheel" "$scratch/wheel"
chmod +x "$scratch"/wheel/*.data/scripts/dsh-watch
binary=$(echo "$scratch"/wheel/*.data/scripts/dsh-watch)
name=$("$binary" --version | tr ' ' -)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
root=$scratch/$name
mkdir -p "$root"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,man/man1,doc/dsh-watch}}
cp "$binary" "$root/bin/"
"$binary" completions bash >"$root/share/bash-completion/completions/dsh-watch"
"$binary" completions zsh >"$root/share/zsh/site-functions/_dsh-watch"
"$binary" completions fish >"$root/share/fish/vendor_completions.d/dsh-watch.fish"
"$binary" man >"$root/share/man/man1/dsh-watch.1"
cp -R LICENSE CHANGELOG.md README.md README.zh.md docs "$root/share/doc/dsh-watch/"
tar -czf "$out/$name.tar.gz" -C "$scratch" "$name"
cp "$wheel" "$out/"
printf '%s\n' "$out/$(basename "$wheel")" "$out/$name.tar.gz"
