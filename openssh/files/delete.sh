# Describes and removes $path: a file, a link or an empty folder.
[ -L "$path" ] || exists "$path" || fail missing
stat "$flag" "$format" "$path" || exit
if [ ! -d "$path" ] || [ -L "$path" ]; then rm -f "$path"; exit; fi
rmdir "$path" && exit
for name in "$path"/* "$path"/.[!.]* "$path"/..?*; do
	if [ -e "$name" ] || [ -L "$name" ]; then fail not-empty; fi
done
false
