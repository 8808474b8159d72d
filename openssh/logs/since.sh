# Searches $file for the lines from the second $cutoff to the second $ceiling, without assuming that they are in order.
#
# awk dates a line a hundred times slower than grep finds it. So for a large file, old.awk writes an expression for the
# lines that are surely old, with which grep drops them, and of the others only the last are dated if that is enough.

# Sets cutoff from the moment $since, ceiling from the moment $up_to, and the range of the zone's offsets at those.
set_cutoff() {
	read_clock
	read_offset "$present_offset"
	named_offset=$offset cutoff=1 ceiling=
	if [ "$up_to" ]; then
		resolve_moment "$up_to"
		ceiling=$((moment > 0 ? moment : 1))
		offsets_around "$ceiling" 3600
	fi
	[ "$since" ] || return 0
	lowest=${low_offset-} highest=${high_offset-}
	resolve_moment "$since"
	[ "$moment" -le "$now" ] || refuse future "$(date '+%Y-%m-%d %H:%M %z')"
	cutoff=$((moment > 0 ? moment : 1))
	offsets_around "$cutoff" 3600
	[ "$ceiling" ] || return 0
	[ "$ceiling" -ge "$cutoff" ] || refuse backwards
	low_offset=$((lowest < low_offset ? lowest : low_offset)) high_offset=$((highest > high_offset ? highest : high_offset))
}

# Prints the Unix time of the last change to $file.
last_change() {
	stat -L -c %Y "$file" 2>/dev/null || stat -L -f %m "$file" 2>/dev/null ||
		date -r "$file" +%s 2>/dev/null || echo "$now"
}

# Runs the awk program $1, with the further arguments as its options.
run_awk() {
	program=$1
	shift
	LOG=$file awk -v cutoff="$cutoff" -v ceiling="$ceiling" -v modified="$modified" -v low_offset="$low_offset" -v high_offset="$high_offset" \
		-v zone_name="$zone_name" -v named_offset="$named_offset" -v unpack="$unpack" "$@" "$dates_awk$program"
}

start_of_text() { unpacked <"$file" 2>/dev/null | head -c 4194304; }
first_lines() { head -n 200 | without_nul | cut -b 1-4000; }

# Sets old to an expression for the start of lines that are surely old, if the file's lines allow one.
describe_old_lines() {
	old=$(
		exec 2>/dev/null
		{
			start_of_text | first_lines
			start_of_text | find_pattern ${fold:+-i} | first_lines
			[ "$unpack" != cat ] || tail -c 65536 <"$file" | tail -n +2 | first_lines
		} | run_awk "$old_awk"
	)
}

# Matches with no date of their own are the slowest to date. If the file starts with some among old lines, this sets
# skipped to the number of lines that hold nothing newer, less the most that an entry is followed for.
skip_old_start() {
	head -n 1 <"$file" | grep -a -q -E -e "^($old)" || return 0
	start_of_text | find_pattern ${fold:+-i} | grep -a -q -v -E -e "^($old)" || return 0
	size=$(($(wc -c <"$file")))
	# Whatever dates.awk might take for a time ends the old lines. If nothing does, lines may have been added since.
	first=$(
		{ grep -a -n -v -E -e "^($old)" <"$file" || [ $? = 1 ] || echo 1:0:00; } |
			grep -a -m 1 -E -e '^[0-9]+:(.*[0-9]:[0-5][0-9]|[^[:blank:]].*[0-9]{9}|.{0,12}[{]|.{0,4}[0-9]{4})' |
			cut -d : -f 1
	)
	[ "$first" ] || first=$(($(head -c "$size" <"$file" | wc -l)))
	[ "$first" -le 1001 ] || skipped=$((first - 1001))
}

find_candidates() {
	if [ "$skipped" -gt 0 ]; then
		checked tail -n +$((skipped + 1)) <"$file" | find_lines
	else
		on_text find_lines
	fi | if [ "$old" ]; then matching grep -a -v -E -e "^[0-9]+[-:]($old)"; else cat; fi
}

keep_recent() {
	without_nul | run_awk "$recent_awk" -v skipped="$skipped" -v most="$most" -v width="$width" "$@"
}

search_since() {
	old='' skipped=0
	if [ "$since" ] && { [ "$unpack" != cat ] || [ "$(find -H "$file" -prune -size +512)" ]; }; then describe_old_lines; fi
	if [ "$old" ] && is_plain; then skip_old_start 2>/dev/null; fi
	if [ "$end" = head ]; then
		find_candidates | keep_recent -v stop_early=1
	else
		last=$((most + 2000))
		find_candidates | tail -n "$last" | keep_recent -v only_last="$last" ||
			{ [ $? = 3 ] && find_candidates | keep_recent; }
	fi || echo "awk failed with status $?" >&2
}

search_text() { search_since | cap; }

# Succeeds if $file was last changed before the cutoff. The files of /proc have no size, and their time says nothing.
is_too_old() {
	modified=$(last_change)
	[ "$modified" -lt "$cutoff" ] && { [ -s "$file" ] || [ -z "$(first_bytes <"$file")" ]; }
}
