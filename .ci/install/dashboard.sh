#!/usr/bin/env bash
# A real browser with fonts for CJK and emoji, a real reverse proxy and sshd, for the dashboard's tests.
set -euo pipefail

packages=(chromium chromium-headless-shell fonts-dejavu-core fonts-noto-color-emoji fonts-wqy-microhei)
packages+=(nginx-light openssl openssh-server)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
    DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "${packages[@]}"
fi
mkdir -p /run/sshd # which sshd wants when it runs as root
