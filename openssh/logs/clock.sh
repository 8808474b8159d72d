# Turns a moment, as since.go words it, into a Unix time by the host's clock and zone.

# Sets offset to the seconds that an offset such as -0330 stands for.
read_offset() {
	digits=${1#?}
	offset=$(((1${digits%??} - 100) * 3600 + (1${digits#??} - 100) * 60))
	case $1 in -*) offset=$((-offset)) ;; esac
}

# Sets offset to how far the host's clock was ahead of UTC at the Unix time $1. BSD's date takes that time with -r,
# and the others' with -d. Where neither works, it is the present offset.
offset_at() {
	shown=$(date -r "$1" '+%s %z' 2>/dev/null)
	[ "${shown% *}" = "$1" ] || shown=$(date -d "@$1" '+%s %z' 2>/dev/null)
	[ "${shown% *}" = "$1" ] || shown=$present_offset
	read_offset "${shown#* }"
}

# Sets low_offset and high_offset to the range of offsets around the Unix time $1. They differ where summer time
# starts or ends within $2 seconds.
offsets_around() {
	offset_at $(($1 - $2))
	low_offset=$offset high_offset=$offset
	offset_at $(($1 + $2))
	if [ "$offset" -lt "$low_offset" ]; then low_offset=$offset; else high_offset=$offset; fi
}

# Sets now, present_offset and zone_name.
read_clock() {
	clock=$(date '+%s %z %Z')
	now=${clock%% *} zone_name=${clock##* } clock=${clock#* }
	present_offset=${clock%% *}
}

# Sets moment to the Unix time of $1. A time that the clock showed twice is the first of the two.
resolve_moment() {
	seconds=${1#*:}
	read_offset "$present_offset"
	midnight=$((now + offset - (now + offset) % 86400))
	case $1 in
	ago:*) moment=$((now - seconds)) && return ;;
	utc:*) moment=$seconds && return ;;
	today:*) seconds=$((midnight + seconds)) ;;
	yesterday:*) seconds=$((midnight - 86400 + seconds)) ;;
	esac
	offsets_around $((seconds - offset)) 10800
	moment=$((seconds - high_offset))
	[ "$low_offset" != "$high_offset" ] || return 0
	offset_at "$moment"
	[ "$offset" = "$high_offset" ] || moment=$((seconds - low_offset))
}
