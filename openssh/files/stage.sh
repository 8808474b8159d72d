# open_stage FOLDER NAME IDENTITY makes $stage, a private folder that goes when the script ends.
# Stages that dead scripts left for the same target go too, but the file named part of one with the
# same identity is taken over, and a backup is never removed.
open_stage() {
	own_stage "$1/$2-$3-${marker%??????????}-$$"
	mkdir -m 700 "$stage" || { [ -w "$1/" ] && exit 1; fail denied; }
	# Some mkdir programs clear the bit by which a folder hands down its group.
	[ ! -g "$1/" ] || [ -g "$stage" ] || chmod g+s "$stage" 2>/dev/null
	for old in "$1/$2"-*; do
		if [ "$old" = "$stage" ] || [ -L "$old" ] || [ ! -O "$old" ]; then
			continue
		elif is_in_use "$old"; then
			# Its writer may sit on a dead link for hours, and must not write to our copy when it wakes.
			case $old in "$1/$2-$3"-*) [ -s "$old/part" ] && [ ! -e "$old/backup" ] && take_copy "$old" ;; esac
		elif [ -e "$old/backup" ]; then
			[ -L "$old/of" ] || say backup "$old/backup"
		else
			case $old in "$1/$2-$3"-*) [ ! -s "$old/part" ] || mv "$old/part" "$stage/part" 2>/dev/null ;; esac
			remove "$old"
		fi
	done
}
# A stage's name ends in its script's process id. One that was made through SFTP has none, and goes by its age.
is_in_use() {
	case ${1##*-} in *[!0-9]*) [ -n "$(find "$1" -mmin -10)" ] ;; *) kill -0 "${1##*-}" ;; esac
} 2>/dev/null
take_copy() { cat "$1/part" >"$stage/part" && remove "$1"; } 2>/dev/null
own_stage() {
	stage=$1
	trap 'close_stage; say exit' EXIT
	trap 'exit 1' HUP INT TERM PIPE
}
# It also gives up the lock, which so costs no program of its own.
close_stage() {
	stop_pulse
	[ -z "$keep" ] || stage=
	set -- ${folder_claim:+"$folder_claim"} ${file_claim:+"$file_claim"} ${stage:+"$stage"} ${unrecorded:+"$unrecorded"}
	eval "set -- \"\$@\" $litter"
	[ $# -eq 0 ] || rm -rf "$@" 2>/dev/null || [ -z "$stage" ] || remove "$stage"
	stage='' folder_claim='' file_claim='' unrecorded='' litter=''
}
remove() { rm -rf "$1" || { chmod -R u+rwx "$1" && rm -rf "$1"; }; } 2>/dev/null
# $unrecorded is a copy in the store that no record names yet. $litter is shell words for more to remove at the end.
keep='' copies='' pulse='' folder_claim='' file_claim='' unrecorded='' litter=''
# Whether cp can copy ACLs and labels alone. Before coreutils 8.17 that emptied the file.
copies_attributes() {
	[ -n "$copies" ] || {
		echo >"$stage/test" && cp --attributes-only /dev/null "$stage/test" && [ -s "$stage/test" ]
		copies=$?
	} 2>/dev/null
	return "$copies"
}
copy_attributes() { cp --attributes-only --preserve=all --no-preserve=timestamps,links "$@" 2>/dev/null; }
# try WHAT COMMAND... reports a failure, and goes on.
try() {
	what=$1
	shift
	why=$("$@" 2>&1) || say unapplied "$what: $why"
}
# A pulse shows that long work which prints nothing is no stall.
start_pulse() {
	(cd / && while sleep 2 >/dev/null && kill -0 $$; do say pulse; done) </dev/null 2>/dev/null &
	pulse=$!
}
stop_pulse() {
	[ -z "$pulse" ] || { kill -9 "$pulse" && wait "$pulse"; }
	pulse=
} 2>/dev/null
# follow PATH sets $target to where the links at the path's end lead. It refuses a loop, and a link that the kernel
# would not follow.
follow() {
	exists "$1"
	target=$1 hops=0
	while [ -L "$target" ]; do
		hops=$((hops + 1))
		[ "$hops" -le 40 ] || fail loop
		read_link "$target" || exit
		target=$led_to
	done
}
