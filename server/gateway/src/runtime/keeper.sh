#!/bin/sh
# Leads a command's process group, and ends all of the command's descendants when its input ends:
# also when the gateway itself is killed. $1 names a variable that they have inherited. A line of
# input holds the seconds that they get after TERM.
trap '' TERM
mark=$1
found=

# Adds these processes to $found, with their descendants, which may have cleared their environment.
gather() {
  for pid; do
    case " $$$found " in *" $pid "*) continue ;; esac
    stat=
    read -r stat <"/proc/$pid/stat" || [ ! -d /proc/self ] || continue
    case ${stat##*) } in Z*) continue ;; esac
    found="$found $pid"
    for list in /proc/"$pid"/task/*/children; do
      children=
      read -r children <"$list"
      # shellcheck disable=SC2086 # It is a list of numbers.
      gather $children
    done
  done
}

# Succeeds if any are left.
look() {
  earlier=$found
  found=
  if [ -d /proc/self ]; then
    # One that was known only by its parent may have lost it since.
    # shellcheck disable=SC2086 # It is a list of numbers.
    gather $earlier
    set -- /proc/[0-9]*/environ /proc/[0-9]*/stat
    # shellcheck disable=SC2013 # These paths have no spaces.
    for file in $(LC_ALL=C grep -lsE -e "$mark=" -e "^[0-9]+ \(.*\) [^Z] [0-9]+ $$ " "$@"); do
      file=${file#/proc/}
      gather "${file%/*}"
    done
  else
    # shellcheck disable=SC2046 # It is a list of numbers.
    gather $(pgrep -g $$)
  fi
  [ -n "$found" ]
}

send() {
  # shellcheck disable=SC2086 # It is a list of numbers.
  kill -s "$1" $found
}

read -r grace
if [ "${grace:-0}" -gt 0 ] && look; then
  send TERM
  send CONT
  # Each look takes time of its own, so the clock counts, and not the rounds.
  sleep "$grace" &
  while kill -0 $! && look && [ "$found" != " $!" ]; do sleep 0.05; done
fi
for _ in 1 2 3 4 5; do
  look || break
  send KILL
done
kill -s KILL 0
