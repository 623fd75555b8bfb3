"""The adapter for Google's Gemini CLI."""
