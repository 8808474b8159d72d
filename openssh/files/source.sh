# shellcheck shell=sh disable=SC2154,SC2034,SC2094
# The host's end of a download of $1. A file of at most $2 bytes is sent unasked, and so is a
# folder's listing, under the tests that follow.
path=$1
send() {
	digest <"$path" | {
		say D
		if [ "$1" -eq 0 ]; then cat "$path"; else tail -c +$(($1 + 1)) "$path"; fi && say H && cat
	} || exit
}
# tar fills up a file that shrinks with zeros, and only some then fail. Its size afterwards shows it.
pack() {
	say D
	tar -cf - "$@" && [ -n "$hasher" ] || stat "$flag" "$format" "$@" 2>/dev/null
}
if [ -d "$path" ]; then
	root "$path"
	say .
	shift 2
	tests "$@"
	walk 0 .
else
	exists "$path" || fail missing
	name_backups "$path"
	entry=$(stat -L "$flag" "$format" "$path") || exit
	[ -f "$path" ] || fail special
	[ -r "$path" ] || fail denied
	printf '%s\n' "$entry"
	size=${entry#*/}
	size=${size%%/*}
	if [ "$size" -eq 0 ] && [ -n "$hasher" ] && [ -e /dev/fd/4 ] && command -v tee >/dev/null; then
		# A file of /proc is new at each reading, so the one reading is hashed.
		say .
		say D
		{ sum=$({ tee /dev/fd/4 <"$path" >&3 || kill $$; } 4>&1 | digest); } 3>&1
		say "H$sum"
		exit 0
	elif [ "$size" -le "$2" ]; then
		say .
		send 0
		exit 0
	fi 4</dev/null
	hasher=$bulk
fi
say .
serve
