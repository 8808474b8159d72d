# Gives a record for each of the arguments that is a file or a closed folder. $0 is the marker.
for found; do
	if [ -f "$found" ]; then
		printf '%sfile %s' "$0" "$found"
	elif [ -d "$found" ] && [ ! -h "$found" ] && ! { [ -r "$found" ] && [ -x "$found" ]; }; then
		printf '%sclosed %s' "$0" "$found"
	fi
done
