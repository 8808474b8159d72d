# These outlive the TERM at the end of the time, to pass on what du had measured by then.
largest() { (trap '' TERM && sort -rn | head -n "$rows"); }

# Ends with status 3 if $1 is known not to exist, and with 1 if it cannot be looked at.
need_path() {
	above=$1
	until [ -e "${above:-/}" ]; do above=${above%/*}; done
	if [ -d "${above:-/}" ] && [ ! -x "${above:-/}" ]; then fail 'Permission denied'; fi
	if [ "$above" != "$1" ]; then
		echo 'No such file or directory' >&2
		exit 3
	fi
	[ ! -d "$1" ] || [ -r "$1" ] || fail 'Permission denied'
}

# Each du words its complaints differently, so a path in one is only a candidate, with or without a closing quote.
# Prints a tab and the path where a test shows that it is closed to this user, and otherwise the complaint.
name_closed_paths() (
	trap '' TERM
	while IFS= read -r said; do
		path=/${said#*/}
		path=${path%: *}
		[ -e "$path" ] || path=${path%[\'\"]}
		[ -e "$path" ] || path=${path%/*}
		if [ -d "$path" ] && { [ ! -r "$path" ] || [ ! -x "$path" ]; }; then said="	$path"; fi
		printf '%s\n' "$said"
	done
)

# The du of FreeBSD and macOS refuses -a together with -d, so there the files are sized apart.
sizes() {
	# Early versions of uutils have no -H.
	du -H /dev/null >/dev/null 2>&1 && follow=-H || follow=
	if du -a -d 0 /dev/null >/dev/null 2>&1; then
		du -a ${bounded:+-x} -k ${follow:+-H} -d 1 "$1"
	else
		find -H "$1" -mindepth 1 -maxdepth 1 -type f -exec du -k {} +
		du ${bounded:+-x} -k -H -d 1 "$1"
	fi
}

# These send the sizes to descriptor 7, so that the complaints can pass through a filter on their way to stderr.
complaints() { sizes "$1" 2>&1 >&7; }
checked_sizes() { filtered name_closed_paths complaints "$1" 7>&1 >&2; }

usage() {
	need du
	need_path "$1"
	bounded=yes
	if [ "$(stat -f -c %t "$1" 2>/dev/null)" = 794c7630 ]; then
		# An overlay across disks gives its files other device numbers than its folders, and -x then passes over them.
		below=$(cd -P "$1" 2>/dev/null && pwd)
		if ! grep -q -F " ${below%/}/" /proc/self/mounts; then
			bounded=
		elif file=$(find "$below" -xdev -type f 2>/dev/null | head -n 1) && [ "$file" ] &&
			[ "$(stat -f -c %t "$file")" = 794c7630 ] && [ "$(stat -c %d "$file")" != "$(stat -c %d "$below")" ]; then
			echo 'du misses the files of this overlay file system; name folders in it that hold no mount' >&2
		fi
	fi
	# With -x, BusyBox's du does not follow a link to another file system.
	if [ -L "$1" ] && [ -d "$1" ]; then set -- "$1/."; fi
	filtered largest checked_sizes "$1"
}

journal_usage() {
	has journalctl || absent 'the host has no journalctl'
	check_journal
	journalctl --disk-usage
}

# Space that du cannot see: a file that was deleted while a process has it open. Prints "blocks file pid name",
# once for each file, or one log that many workers share would take all the rows.
held_files() {
	need_proc uptime
	need stat
	need readlink
	need awk
	find -L /proc/[0-9]*/fd -maxdepth 1 -type f -links 0 -size +2048 \
		-exec "${_mcp_sh:-sh}" -c "$held_program" sh {} + 2>/dev/null | awk '$4 !~ /^\/memfd:/ && !seen[$2]++' | largest
}

number=0
for folder; do
	section "usage$number" usage "$folder"
	if [ "$number" -lt "$searched" ]; then
		section "files$number" largest_files "$folder"
		section "inodes$number" count_inodes "$folder"
	fi
	number=$((number + 1))
done
section storage engine system df
section journal journal_usage
section held held_files
start_disks
