# What the scripts that read logs share. Records go to descriptor 3, since stdout is often a pipe.
exec 3>&1
unset BLOCK_SIZE LS_BLOCK_SIZE
record() { say "$@" >&3; }
refuse() { record "$@"; exit; }
has() { command -v "$1" >/dev/null 2>&1; }

# Ends the work on one log, for the reason $1. The status $2 is 66 if it is missing, 75 if another try may
# work, and 77 if root might read it.
fail() { printf '%s\n' "$1" >&2; exit "${2-1}"; }

# Runs a function for one log. Whatever it says on stderr is that log's problem.
for_log() {
	record log
	problem=$("$@" 2>&1 >&3)
	record status $?
	record problem "$problem"
	record end
}

# Runs a program inside a pipeline, where its status would be lost.
checked() { "$@" || echo "$1 failed with status $?" >&2; }

# A run of NULs becomes one 0xFF. That is never valid UTF-8, so it is shown and reported like any other stray byte.
without_nul() { tr -s '\000' '\377'; }

check_pattern() { set_pattern || refuse bad-pattern "$said"; }

# Runs a grep, for which finding nothing is no failure.
matching() { "$@" || { status=$? && [ "$status" = 1 ]; } || echo "grep failed with status $status" >&2; }

check_file() {
	if [ -d "$1" ]; then
		fail 'it is a folder'
	elif [ -h "$1" ] && [ ! -e "$1" ]; then
		fail 'it is a link to a file that is missing, or in a closed folder' 77
	elif [ ! -e "$1" ]; then
		above=$1
		while [ "$above" ] && [ ! -e "$above" ]; do above=${above%/*}; done
		[ ! -d "$above" ] || [ -x "$above" ] || fail 'Permission denied' 77
		fail 'No such file or directory' 66
	elif [ ! -f "$1" ]; then
		fail 'it is not a regular file'
	elif [ ! -r "$1" ]; then
		fail 'Permission denied' 77
	fi
}

# Sets engine to the program that can read a container's log. Once lines flow, its complaints cannot be told from
# the container's own stderr, so it is asked for none first.
open_container() {
	complaints=
	for engine in docker podman; do
		has "$engine" || continue
		if said=$("$engine" logs --tail 0 "$1" 2>&1); then
			record source "$engine logs $1"
			return
		fi
		complaints="$complaints$engine: $said "
	done
	[ "$complaints" ] || fail 'the host has neither docker nor podman'
	fail "$complaints" 77
}

container_log() { "$engine" logs "$@" 2>&1 || echo "$engine logs failed with status $?" >&2; }
