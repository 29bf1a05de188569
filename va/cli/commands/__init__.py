"""One module for each group of commands. `va.cli.main.MODULES` says which module has which."""
