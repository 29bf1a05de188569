#!/usr/bin/env bash
# Installs the programs that the terminal tests run, and a Python 3.13.
set -euo pipefail

apt-get install -y -qq --no-install-recommends fish less procps tmux vim zsh >/dev/null

prefix="${VA_TEST_PROGRAMS:-$PWD/.programs}/python/3.13"
[ -x "$prefix/bin/python" ] || micromamba create -q -y -p "$prefix" -c conda-forge python=3.13
