"""The adapter for Claude Code. No code here: the hook's fallback loads this on Python 3.9."""
