# shellcheck shell=sh
# Lists the files that paths stand for. $1 is "yes" to walk trees; the rest are absolute paths, which may end in a
# pattern. A name that exists is never a pattern.
recursive=$1
shift

walk() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	find -H "$1" \( -type d -o -name "$2" \) -exec "${_mcp_sh:-sh}" -c '
		for found; do
			if [ -f "$found" ]; then
				printf "\000file\000%s\000" "$found"
			elif [ -d "$found" ] && [ ! -h "$found" ] && ! { [ -r "$found" ] && [ -x "$found" ]; }; then
				printf "\000closed\000%s\000" "$found"
			fi
		done' sh {} + 2>/dev/null
}

IFS=
for path; do
	mark path "$path"
	folder=${path%/*}/ name=${path##*/}
	if [ "$recursive" ] && [ -d "$path" ]; then
		if [ -r "$path" ] && [ -x "$path" ]; then walk "$path" '*'; else mark closed "$path"; fi
	elif [ -e "$path" ] || [ "$name" = "${name#*[*?[]}" ] || [ ! -d "$folder" ]; then
		mark named "$path"
	elif [ ! -r "$folder" ] || [ ! -x "$folder" ]; then
		mark closed "${folder%/}"
	elif [ "$recursive" ]; then
		walk "$folder" "$name"
	else
		for found in "$folder"$name; do
			[ ! -f "$found" ] || mark file "$found"
		done
	fi
done
