#!/usr/bin/env bash
# Checksums every file in a folder and shows how far it is on a Headway progress card.
#
#   examples/checksum-folder.sh FOLDER > SHA256SUMS
#
# Check the result later, from inside the folder, with `sha256sum -c`.
# The card goes to the session `checksum`, unless HEADWAY_SESSION names another.
set -euo pipefail

if [[ $# -ne 1 || ! -d $1 ]]; then
  echo "usage: ${0##*/} FOLDER" >&2
  exit 2
fi

headway=$(command -v headway || echo "$(dirname "$0")/../bin/headway")
if [[ ! -x $headway ]]; then
  echo "${0##*/}: headway is not on PATH; run scripts/start first" >&2
  exit 1
fi

# Start again under `headway run`, so the card says Failed or Stopped if this script dies.
if [[ -z ${CHECKSUM_INSIDE_RUN:-} ]]; then
  CHECKSUM_INSIDE_RUN=1 exec "$headway" run --session "${HEADWAY_SESSION:-checksum}" \
    --label "Checksum a folder" -- "$BASH" "$0" "$1"
fi

# The checksums matter more than the card, so the work goes on if the gateway is down.
write_card() { "$headway" card set "$@" >/dev/null || true; }

# report NOTE [OPTION...]: the bar counts only files that were really read.
report() {
  if ((total > 0)); then
    write_card --bar "Files checksummed=$checksummed/$total" --markdown "$@"
  else
    write_card --markdown "$@"
  fi
}

# Prints a file name as one short line of code, whatever characters it holds.
as_code() {
  local quoted
  printf -v quoted '%q' "$1"
  printf '    %s' "${quoted:0:200}"
}

sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)

folder=$1
[[ $folder == /* ]] || folder=$PWD/$folder
files=$(mktemp)
trap 'rm -f "$files"' EXIT

write_card --markdown "Counting files."
problems=
# Only subshells enter the folder, so a relative HEADWAY_STATE_DIR keeps its meaning.
(cd "$folder" && find . -type f -print0) >"$files" ||
  problems=$'Some folders could not be listed, so their files are not counted.\n\n'
total=$(($(LC_ALL=C tr -dc '\0' <"$files" | wc -c)))

checksummed=0
unreadable=0
reported_at=-1
while IFS= read -r -d '' file; do
  if ((SECONDS != reported_at)); then
    report "Reading:"$'\n\n'"$(as_code "$file")"
    reported_at=$SECONDS
  fi
  if (cd "$folder" && exec "${sha256[@]}" "$file"); then
    checksummed=$((checksummed + 1))
  else
    unreadable=$((unreadable + 1))
    first_unreadable=${first_unreadable:-$file}
  fi
done <"$files"

if ((unreadable > 0)); then
  problems+="Could not read $unreadable of $total files, starting with:"$'\n\n'$(as_code "$first_unreadable")
fi

if [[ -n $problems ]]; then
  report "$problems"
  exit 1
elif ((total == 0)); then
  report "The folder has no files to checksum." --final
else
  report "Every file was read, in $SECONDS s." --final
fi
