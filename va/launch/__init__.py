"""Provider prep: from a provider profile to what makes one launch of an agent use it.

wiring    which dialects an agent and a profile meet in, and whether through the bridge
listing   what each profile can launch
agents/   for each CLI: variables, arguments and overlay files
desktop/  for each desktop app: edits to its configuration, and their undoing
prep      `prepare`, the one entry point of both the command line and the daemon
"""
