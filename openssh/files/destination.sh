# The host's end of an upload of a tree into $path. The tree is staged inside it, or beside it if it is new.
# The requests come from shell_destination.go. That of the commit defines tree_folders, check_tree, keep_tree
# and place_tree.
dry_run=

# begin_stage MODE MASK makes $stage/new, which stands for the destination. A new one gets that mode.
begin_stage() {
	mkdir -p "$folder/" || exit
	open_stage "$folder" "$key" tree
	mkdir -m "$1" "$stage/new" || exit
	# Where -m clears the setgid bit, the mask must do, though a default ACL overrides it.
	if [ -g "$stage" ] && [ ! -g "$stage/new" ]; then (rmdir "$stage/new" && umask "$2" && mkdir "$stage/new") || exit; fi
	start_pulse
}
# stand_in NAME... makes folders in the stage that stand for those of the destination.
stand_in() { staged mkdir "$@" || fail said; }
# graft NAME... does the same with folders that are made inside those of the destination and then moved. What is
# made in them later gets what it would get there: the group, the setgid bit, a default ACL or a label.
graft() {
	writable "$@"
	seed=${stage##*/}
	(
		trap '' HUP INT TERM PIPE
		cd "$path" || exit
		if [ $# -gt 8 ] && has_perl; then
			perl -e '$seed = shift; mkdir "$_/$seed", 0700 or die "$_: $!\n" for @ARGV' "$seed" "$@" &&
				rename_all "/$seed" "$stage/new" "$@" && exit
			for name; do rmdir "$name/$seed" 2>/dev/null; done
			exit 1
		fi
		for name; do
			mkdir "$name/$seed" || exit
			mv "$name/$seed" "$stage/new/$name" || { rmdir "$name/$seed"; exit 1; }
		done
	) || fail said
}
# unpack LENGTH GROUP... takes the archive. The groups are those that its folders inherit. A chmod by someone outside
# such a group drops the setgid bit, so there tar is to leave the modes that mkdir gives.
unpack() {
	stop_pulse
	length=$1 options=-xpof
	shift
	for group; do
		case " $(id -G) " in *" $group "*) ;; *) [ "$(id -u)" = 0 ] || options=-xof ;; esac
	done
	cd "$stage/new" || exit
	# BusyBox's tar applies the umask in spite of -p.
	head -c "$length" | { umask 0 && tar "$options" - && cat >/dev/null; } && return
	# After a short write, GNU's tar does not say that the disk is full. Another write makes the system say so.
	head -c 65536 /dev/zero >"$stage/room"
	fail said
}
writable() {
	for name; do
		[ -w "$path/$name" ] || { printf '%s: Permission denied\n' "$path/${name#./}" >&2 && fail said; }
	done
}
# inherit NAME... gives staged files the ACLs and labels of those that they replace.
inherit() { ! copies_attributes || copy_attributes --parents "$@" "$stage/new"; }
staged() { (cd "$stage/new" && exec "$@"); }

perl=
has_perl() {
	[ -n "$perl" ] || {
		perl -e 1 2>/dev/null
		perl=$?
	}
	return "$perl"
}
unset PERL_UNICODE PERL5OPT
# rename_all SUFFIX FOLDER NAME... renames each NAME, with the suffix, to that NAME in the folder. mv can serve only
# one folder at a time, and to start it for each of thousands takes several times as long as the rest of an upload.
# It is left only a rename across a bind mount, which fails with EXDEV (18).
rename_all() {
	perl -e '($suffix, $to) = splice @ARGV, 0, 2;
		rename "$_$suffix", "$to/$_" or $! == 18 && !system "mv", "-f", "$_$suffix", "$to/$_" or die "$to/$_: $!\n"
		for @ARGV' "$@"
}
# move FOLDERS NAME... renames staged entries, which are sorted by folder. FOLDERS is how many the commit has.
move() {
	folders=$1
	shift
	cd "$stage/new" || exit
	if [ "$folders" -gt 8 ] && has_perl; then rename_all '' "$path" "$@" || fail said; else move_by_folder "$@"; fi
	cd "$path" || exit
}
move_by_folder() {
	into=${1%/*} batch='' i=0
	for name; do
		if [ "${name%/*}" != "$into" ]; then
			eval "mv -f $batch \"\$path/\$into/\"" || fail said
			into=${name%/*} batch=''
		fi
		i=$((i + 1))
		batch="$batch \"\${$i}\""
	done
	eval "mv -f $batch \"\$path/\$into/\"" || fail said
}
# mv is given the parent, since it would put the tree inside a folder that has appeared under its name.
move_whole() {
	whole=$stage/whole/${path##*/}
	{ mkdir "$stage/whole" && mv "$stage/new" "$whole"; } || fail kept
	mv -f "$whole" "$folder/" || { no_root && fail kept; }
	cd "$path" || exit
}
# root_mode OCTAL calls chmod only if it must, since that drops the setgid bit of a group that is not ours.
root_mode() {
	if [ "$flag" = -f ]; then has=$(stat -f %Xp .); else has=$(stat -c %f .); fi
	[ "$(printf %04o $((0x$has & 0xfff)))" = "$1" ] || try mode chmod "$1" .
}
# absent NAME... are folders that the plan took for new.
absent() { for name; do [ ! -d "$name" ] || [ -L "$name" ] || fail appeared; done; }
no_root() { if [ -e "$path" ] || [ -L "$path" ]; then fail appeared; fi; }

# The files of a tree are not flushed: one by one that takes minutes, and all at once it takes the whole disk's.
flush_tree() { :; }
forget_earlier_plan() { [ ! -e "$store/$change.change" ] || drop_record; }
# keep_some NAME... copies files of the destination into the store. One tar is far quicker than a cp for each.
keep_some() {
	[ -n "$store" ] || return 0
	copy=$store/$change$kept
	[ -d "$copy" ] || mkdir -m 700 "$copy"
	failed=$({ { tar -cf - "$@" || echo unreadable >&3; } | { cd "$copy" && tar -xpf - || echo full >&3; }; } 3>&1)
	case $failed in *full*) give_up full ;; ?*) give_up unreadable ;; esac
} 2>/dev/null
lock_tree_target() { if [ "$folder" = "$path" ]; then lock_tree "$path"; else lock_folder "$folder"; fi; }

if exists "$path"; then
	root "$path"
	path=$PWD folder=$PWD
else
	[ ! -L "$path" ] || fail not-dir
	folder=${path%/*} above=${path%/*}
	until [ -d "$above/" ]; do above=${above%/*}; done
	[ ! -g "$above/" ] || say setgid "$(stat -L "$flag" %g "$above/")"
	[ -z "$store" ] || (cd -P "$above/" 2>/dev/null && say above && printf '%s\000%s' "$PWD" "${path#"$above"}")
fi
say end
serve
