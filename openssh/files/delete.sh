# Describes and removes $path: a file, a link or an empty folder.
[ -L "$path" ] || exists "$path" || fail missing
entry=$(stat "$flag" "$format" "$path") || exit
printf '%s\n' "$entry"
umask 077
# The entry starts with the mode in hex, the size, the user and the group.
facts=${entry#*entry }
bits=$((0x${facts%%/*} & 0xfff)) facts=${facts#*/}
bytes=${facts%%/*} facts=${facts#*/}
ids=${facts%%/*} facts=${facts#*/}
attributes="$((bits >> 9))$((bits >> 6 & 7))$((bits >> 3 & 7))$((bits & 7)) $ids:${facts%%/*}"

# record KIND SIZE CONTENT KEPT
record() {
	[ -n "$store" ] && cd -P "${path%/*}/" 2>/dev/null || exit 0
	add_entry replace "$1 $attributes $2 $3" none "$4" "${PWD%/}/${path##*/}"
	end_record "$2"
	exit 0
}
if [ -L "$path" ]; then
	text=$(readlink "$path" && echo .) && rm -f "$path" || exit
	record symlink 0 "${text%??}" ''
elif [ ! -d "$path" ]; then
	if [ -f "$path" ]; then has_room "$bytes" && keep_copy "$path" "$kept"; else give_up special; fi
	rm -f "$path" || { drop_record; exit 1; }
	record file "$bytes" '' "$kept"
elif rmdir "$path"; then
	record dir 0 '' ''
fi
for name in "$path"/* "$path"/.[!.]* "$path"/..?*; do
	if [ -e "$name" ] || [ -L "$name" ]; then fail not-empty; fi
done
false
