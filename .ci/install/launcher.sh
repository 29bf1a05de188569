#!/bin/bash
# A real terminal and a real PowerShell, for the tests of va-launch.
set -euo pipefail

if ! command -v xterm >/dev/null || ! command -v Xvfb >/dev/null; then
    DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends xterm xvfb xfonts-base
fi
if [ ! -x "$VA_TEST_PROGRAMS/pwsh/bin/pwsh" ]; then
    micromamba create -y -q -p "$VA_TEST_PROGRAMS/pwsh" -c conda-forge powershell
fi
