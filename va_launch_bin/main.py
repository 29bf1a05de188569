def main() -> None:
    raise SystemExit("va-launch: not available yet")
