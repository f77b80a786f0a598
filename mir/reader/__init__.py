"""From bytes to functions: source, file (documents), document (YAML keys), body, line."""
