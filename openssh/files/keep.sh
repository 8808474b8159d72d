# Keeps a change in the store, so that it can be undone. Nothing here fails the change itself: it is given up, with the
# record "unkept" and a word of package undo, and then $store is empty.
open_store() {
	[ -d "$1" ] || (umask 077 && mkdir -p "${1%/*/*}/" && { mkdir -m 700 "${1%/*}" || [ -O "${1%/*}" ]; } && mkdir "$1")
	is_ours "$1"
} 2>/dev/null
drop_record() { ! is_ours "$store" || rm -rf "$store/$change.change" "$store/$change".old*; } 2>/dev/null
give_up() {
	say unkept "$1"
	drop_record
	store=
	return 1
}
is_keeping() { [ -n "$store" ] && { open_store "$store" || give_up store; }; }

# has_room SIZE is for old content. Much of it must not take the last of a disk, or the room that a deletion is to make.
has_room() {
	is_keeping || return
	# The first test is for shells that count in 32 bits.
	{ [ ${#1} -le 9 ] && [ "$1" -le "$room" ]; } || give_up size || return
	[ "$1" -gt 1048576 ] || return 0
	word 4 "$(df -Pk "$store" 2>/dev/null | tail -n 1)"
	case $word in '' | *[!0-9]* | ?????????*) ;; *) [ "$word" -gt $(($1 / 512 + 65536)) ] || give_up full ;; esac
}

# keep_copy FILE NAME copies old content into the store.
keep_copy() {
	[ -r "$1" ] || give_up unreadable || return
	copy=$store/$change$2
	[ -d "${copy%/*}" ] || mkdir -m 700 "${copy%/*}"
	cp -p "$1" "$copy" || give_up full
} 2>/dev/null

# add_fields FIELD... adds to the record.
add_fields() { is_keeping && { { printf '%s\000' "$@" >>"$store/$change.change"; } 2>/dev/null || give_up full; }; }

# add_entry HOW BEFORE AFTER KEPT PATH is add_fields for a change that runs no commands.
add_entry() {
	[ -s "$store/$change.change" ] || set -- 1 "$tool" '' '' '' '' "$@"
	add_fields "$@"
}

# end_record SIZE is given the size of the old content.
end_record() {
	[ -n "$store" ] || return 0
	say kept "$1"
	if [ $((67108864 - room + $1)) -gt 262144 ]; then prune "$store" measure; else prune "$store"; fi
}
