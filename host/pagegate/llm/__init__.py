"""The sub-agent that answers a prompt with a language model."""
