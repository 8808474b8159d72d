# Lists the files that the arguments stand for: absolute paths, which may end in a pattern. A name that exists is
# never a pattern.
walk() { find -H "$1" \( -type d -o -name "$2" \) -exec "${_mcp_sh:-sh}" -c "$walk_program" "$marker" {} + 2>/dev/null; }

IFS=
for path; do
	say path "$path"
	folder=${path%/*}/ name=${path##*/}
	if [ "$recursive" ] && [ -d "$path" ]; then
		if [ -r "$path" ] && [ -x "$path" ]; then walk "$path" '*'; else say closed "$path"; fi
	elif [ -e "$path" ] || [ "$name" = "${name#*[*?[]}" ] || [ ! -d "$folder" ]; then
		say named "$path"
	elif [ ! -r "$folder" ] || [ ! -x "$folder" ]; then
		say closed "${folder%/}"
	elif [ "$recursive" ]; then
		walk "$folder" "$name"
	else
		for found in "$folder"$name; do
			[ ! -f "$found" ] || say file "$found"
		done
	fi
done
