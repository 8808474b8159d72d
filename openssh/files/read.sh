# shellcheck shell=sh disable=SC2154
# Prints a window of each file: $3 bytes from line $1, or if that is 1 from byte offset $2.
line=$1 offset=$2 length=$3
shift 3
for file; do
	name_backups "$file"
	if [ ! -e "$file" ]; then
		why_not "$file"
		[ -e "$file" ] || [ "$why" = unreadable ] || { say "N$why" && say . && continue; }
	elif [ -f "$file" ] && [ ! -r "$file" ]; then
		say Ndenied && say . && continue
	fi
	say '!'
	if stat -L "$flag" "$format" "$file" 2>&1 && [ -f "$file" ]; then
		say '!'
		{
			[ "$line" -le 1 ] || offset=$(head -n $((line - 1)) "$file" | wc -c)
			say "O$offset"
			say D
			# A complaint is kept out of the data, and follows it.
			if [ "$offset" -eq 0 ]; then
				why=$(head -c "$length" "$file" 2>&1 >&3)
			else
				why=$({ tail -c +$((offset + 1)) "$file" | head -c "$length" >&3; } 2>&1)
			fi
			say "!$why"
		} 3>&1 2>/dev/null
	fi
	say .
done
