# Runs the sections of a probe side by side, with no file in between: the disk may be full.
#
# Every line is a record of its own, sent in one short write, that starts with its section's name. So sections cannot
# mix. The tags are "out", "err", "status", "more" for the number of lines that were not sent, and "end".
#
# When time runs out, TERM ends only the sections' own programs. What they had printed still arrives.
trap '' TERM
exec 3>&1

# label TAG MOST sends the first lines of stdin, and counts the rest.
label() {
	count=0
	while IFS= read -r line || [ "$line" ]; do
		count=$((count + 1))
		[ "$count" -gt "$2" ] || printf '%s%s %s %.960s\n' "$marker" "$1" "$section" "$line"
	done
	[ "$count" -le "$2" ] || say more "$section $((count - $2))"
}

# section NAME COMMAND... starts a section in the background.
section() {
	section=$1
	shift
	{
		{
			{
				(trap - TERM && "$@") 3>&- 4>&-
				say status "$section $?" >&3
			} 2>&1 >&4 | label err 200 >&3
		} 4>&1 | label out 10000
		say end "$section"
	} </dev/null &
}

has() { command -v "$1" >/dev/null; }
fail() { printf '%s\n' "$1" >&2; exit 1; }
absent() { printf '%s\n' "$1" >&2; exit 127; }
need() { has "$1" || absent "the host has no $1"; }
need_proc() { [ -r "/proc/$1" ] || fail "/proc/$1 cannot be read; it is Linux's"; }

# Runs a filter on a command's output, and ends with the status of the first of them that fails.
filtered() {
	filter=$1
	shift
	{ failed=$({ { "$@" || echo $? >&6; } | "$filter" >&5 || echo $? >&6; } 6>&1); } 5>&1
	failed=${failed%%[!0-9]*}
	return "${failed:-0}"
}
