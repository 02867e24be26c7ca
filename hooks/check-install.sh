#!/bin/sh
# Written by `pm generate`, which overwrites edits.
# A plugin cannot install a program, so this tells the person how.
command -v pm >/dev/null ||
    echo '{"systemMessage": "pm: the plugin needs the pm program, which is not on PATH. Run /pm:setup to install it."}'
