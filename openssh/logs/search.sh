# shellcheck shell=sh disable=SC2154 # unpack, bytes, packer, cutoff and unit are set by the scripts before this one.
# Searches logs, and prints lines as grep -n does. After the named arguments come the logs' names.
# end is head or tail, most is how many lines it keeps, and width how many bytes of each.
# shellcheck disable=SC2034 # since.sh runs the awk programs.
kind=$1 query=$2 fold=$3 context=$4 end=$5 most=$6 width=$7 since=$8 dates_awk=$9 old_awk=${10} recent_awk=${11}
shift 11
set_pattern "$query"
[ -z "$since" ] || set_cutoff "$since"

# To some greps a NUL ends a line, or is no character.
printf 'a\000b\n' | grep -a -q -E -e '^a.b$' 2>/dev/null && reads_nul=yes || reads_nul=

find_lines() {
	[ "$context" = 0 ] || set -- "$@" -C "$context"
	matching find_pattern -n ${fold:+-i} "$@"
}

# grep holds its output back, so it would read on long after head had enough.
find_capped() {
	if [ "$end" = head ]; then find_lines -m "$most"; else find_lines; fi | cap
}

cap() { "$end" -n "$most" | without_nul | cut -b "1-$width"; }

# Succeeds if grep can be given the file as it is. One that copytruncate left starts with as many NULs as it once had
# bytes, and grep would hold them all in memory.
is_plain() { [ "$unpack" = cat ] && [ "$reads_nul" ] && [ "${bytes%% *}" != 00 ]; }

# Runs $1 on the text of $file.
on_text() {
	if is_plain; then
		"$1"
	elif [ "$reads_nul" ] && [ "${bytes%% *}" != 00 ]; then
		unpacked | "$1"
	else
		unpacked | without_nul | "$1"
	fi <"$file"
}

newline='
'
batch=64

# Sets quiet to those of the first files that two greps show to be text with no match, a line each.
# They need no pipeline of their own. The others are then read again, so files from 1 MiB on are left out.
sift() {
	quiet='' plain='' left=$batch
	[ "$kind" = file ] && [ "$reads_nul" ] && [ $# -gt 1 ] || return 0
	for file; do
		[ "$left" -gt 0 ] || break
		left=$((left - 1))
		case $file in *"$newline"*) continue ;; esac
		packer_by_name "$file"
		if [ -z "$packer" ] && [ -f "$file" ] && [ -r "$file" ]; then plain=$plain$file$newline; fi
	done
	[ "$plain" ] || return 0
	# shellcheck disable=SC2086 # A line is a name.
	quiet=$(
		exec 2>/dev/null </dev/null
		set -f
		IFS=$newline
		small=$(find -H $plain -prune -size -2048) && [ "$small" ] || exit
		# grep lists a file that it failed to read, too.
		texts=$(grep -a -L -e "$(printf '[^[:print:][:space:]\033\200-\375]')" $small) || [ $? = 1 ] || exit
		[ -z "$texts" ] || find_pattern -L ${fold:+-i} $texts || [ $? = 1 ]
	) || quiet=
}

is_quiet() {
	case $1 in *"$newline"*) return 1 ;; esac
	case $newline$quiet$newline in *"$newline$1$newline"*) return 0 ;; esac
	return 1
}

search_file() {
	file=$1
	is_quiet "$file" || check_file "$file"
	if [ "$since" ]; then
		modified=$(last_change)
		# The files of /proc have no size, and their time says nothing.
		if [ "$modified" -lt "$cutoff" ] && { [ -s "$file" ] || [ -z "$(first_bytes <"$file")" ]; }; then
			mark skipped
			return
		fi
	fi
	if is_quiet "$file"; then return; fi
	open_file "$file"
	if is_binary; then mark binary; fi
	mark lines
	if [ "$since" ]; then search_since | cap; else on_text find_capped; fi
}

search_unit() {
	open_unit "$1"
	mark source "journalctl --unit=$unit"
	mark lines
	checked journal --no-tail ${since:+"--since=@$cutoff"} | without_nul | find_capped
}

search_container() {
	open_container "$1"
	mark lines
	container_log ${since:+"--since=$cutoff"} "$1" | without_nul | find_capped
}

searched=0
while [ $# -gt 0 ]; do
	[ $((searched % batch)) != 0 ] || sift "$@"
	for_log "search_$kind" "$1"
	searched=$((searched + 1))
	shift
done
