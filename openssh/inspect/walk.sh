# What du's first level does not show. The section that runs du says what is missing or closed, so these do not.

# Ends with status 3 unless $1 is a folder that can be searched.
need_folder() {
	[ -d "$1" ] && [ -r "$1" ] && [ -x "$1" ] || exit 3
	need find
}

# A batch is sized only when it is full, so a file of over 256 MiB is sized at once, in case time runs out.
# Inside parentheses, BusyBox's find would drop the last batch without a word.
size_large_files() {
	find -H "$1" -xdev -type f -size +2047 \( -size +524288 -o -path '*
*' \) -exec "${_mcp_sh:-sh}" -c "$sized_program" sh {} \; -o -type f -size +2047 -exec du -k {} + 2>/dev/null
}

largest_files() {
	need_folder "$1"
	need du
	# Path rules may hide some.
	rows=$((rows + 200))
	filtered largest size_large_files "$1"
}

# Only the first line of a path starts with ".//.", whatever its names hold.
list_names() { find .//. -xdev 2>/dev/null; }

# Prints "count<tab>/path" for each folder that holds a tenth of all names, and "count<tab>" for the whole. A folder
# comes just before its content, so only the folders above the current name are kept. It outlives TERM, as largest does.
count_names() (
	trap '' TERM
	awk 'function leave(count) {
			count = total - before[depth]
			if (count * 10 >= total) held[above[depth]] = count
			depth--
		}
		substr($0, 1, 4) == ".//." {
			while (depth && index($0, above[depth] "/") != 1) leave()
			above[++depth] = $0
			before[depth] = total++
		}
		END {
			while (depth) leave()
			for (path in held) if (held[path] * 10 >= total) printf "%.0f\t%s\n", held[path], substr(path, 5)
		}'
)

count_inodes() {
	need_folder "$1"
	need awk
	cd "$1" && filtered count_names list_names
}
