"""The command line and the slash commands: parse, call one operation, print."""
