"""From a request for an agent to its command line.

command        the one planner, for the daemon's sessions and for `va-launch`
prep           provider prep: the variables, arguments and files that select a provider profile
native         a launch in a native terminal: prep, then a launch profile, then `launcher`
saved          a launch of one of the user's launch profiles, which goes straight to `launcher`
launcher       runs the `va-launch` program
integrations/  va's MCP tools and skills, in a project
"""
