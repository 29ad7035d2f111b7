#!/bin/sh
# Files the briefing on stdin in the folder $1, and prints it for the job's announcement.
set -eu

# Every attempt of this step has the same key, so a repeat finds the file and delivers nothing new.
# For mail or an HTTP API, send the key as the message's id or the Idempotency-Key header.
file=$1/$(printf %s "$HEADWAY_STEP_KEY" | tr : -).md

if [ ! -e "$file" ]; then
  mkdir -p "$1"
  cat >"$file.part"
  mv "$file.part" "$file"
fi
cat "$file"
