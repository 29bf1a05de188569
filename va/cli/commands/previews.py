from va.cli.parsing import Commands


def register(commands: Commands) -> None:
    pass
