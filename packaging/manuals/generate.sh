#!/usr/bin/env bash
# generate.sh PROGRAM DIRECTORY: writes the man page and the completions from the program's help.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
program=$1
output=$2

# print_help [WORD]...: the help of that command, and then of each one below it.
print_help() {
    local text word words
    text=$(printf '@@ %s\n' "$*" && "$program" "$@" --help)
    echo "$text"
    words=$(awk -f "$here/help.awk" -f "$here/words.awk" <<<"$text")
    for word in $words; do
        print_help "$@" "$word"
    done
}

mkdir -p "$output"
print_help >"$output/help.txt"
for shell in bash zsh fish; do
    awk -f "$here/help.awk" -f "$here/$shell.awk" "$output/help.txt" "$here/template.$shell" \
        >"$output/stoatmq.$shell"
done
# The date of the newest release, so that two builds make the same page.
date=$(date -u +%F -d "$(sed -n "/^ -- /{s/.*>  //p;q}" "$here/../debian/changelog")")
awk -v date="$date" -v version="$("$program" --version)" -f "$here/help.awk" -f "$here/man.awk" \
    "$output/help.txt" "$here/template.1" >"$output/stoatmq.1"
