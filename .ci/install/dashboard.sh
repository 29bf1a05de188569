#!/usr/bin/env bash
# A real browser with fonts for CJK and emoji, and a real reverse proxy, for the dashboard's tests.
set -euo pipefail

packages=(chromium nginx-light openssl fonts-dejavu-core fonts-noto-color-emoji fonts-wqy-microhei)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
    DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "${packages[@]}"
fi
