"""Programs that stand in for llc."""


def script(directory, text, name="llc"):
    """The path of a new shell script."""
    path = directory / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def patched(directory, pattern, edit):
    """llc-22, but where its arguments match `pattern`, what it prints goes through sed."""
    changed = f"{{ llc-22 \"$@\" 2>&3 | sed '{edit}' >&4; }} 3>&1 | sed '{edit}' >&2"
    cases = f'*{pattern}*) {{ {changed}; }} 4>&1;; *) exec llc-22 "$@";;'
    return script(directory, f'case "$*" in {cases} esac')
