"""va's Python source, for the tests that check how it is written."""

from tests.support.programs import ROOT

PACKAGES = ("va", "va_launch_bin")
SOURCES = sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
