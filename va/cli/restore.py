from va.cli.parsing import Commands


def register(session: Commands) -> None:
    pass
