"""Previews of dev servers and Markdown files: what they show, and who may see them."""
