# The steps of a change. change_plan.go defines step_1 and so on, each a call of load. An action has a function do_ACTION,
# and undo_ACTION, which must also serve after a do_ACTION that failed, and need no room on the disk.
stage_name=$key-change-${marker%??????????}-$$ aside='' broken_step=''

# load ACTION TARGET FOLDER EXPECT SIZE SUM MODE OWNER OLD-MODE OLD-OWNER KEPT SOURCE SLOT
# FOLDER holds the stage, and SLOT is a number for that folder. EXPECT is the target's sum, or "none" if it must not exist.
# Each may be empty.
load() {
	action=$1 target=$2 current=$2 stage_in=${3:-${TMPDIR:-/tmp}} expect=$4 size=$5 sum=$6 mode=$7 owner=$8 old_mode=$9
	old_owner=${10} kept=${11} source=${12}
	stage=${stage_in%/}/$stage_name hidden=$run.stage${13}
	[ ! -d "$hidden" ] || stage=$hidden
	new=$stage/$step.new old=$stage/$aside$step.old
}
enter() { step=$1 && "step_$1"; }
each_step() {
	step=0
	while [ "$step" -lt "$steps" ]; do
		enter $((step + 1))
		"$1"
	done
}
is_there() { [ -e "$1" ] || [ -L "$1" ]; }

make_stage() {
	case $action in put | overwrite | link | remove) ;; *) return 0 ;; esac
	[ ! -d "$stage" ] || return 0
	add_litter "$stage"
	add_litter "$hidden"
	open_stage "${stage_in%/}" "$key" change
}
# receive STEP takes a step's content from stdin.
receive() { { enter "$1" && head -c "$size" >"$new"; } || fail said; }

# stage_step completes what a step is to put in place.
stage_step() {
	case $action in
	link)
		ln -s -- "$source" "$new" || fail said
		[ -z "$owner" ] || try owner chown -h "$owner" "$new"
		return
		;;
	put | overwrite) ;;
	*) return 0 ;;
	esac
	if [ -n "$source" ]; then
		{ head -c "$size" "$source" >"$new" && touch -r "$source" "$new"; } || fail said
	fi
	if [ -n "$sum" ] && hash_of "$new"; then
		[ "$got" = "$sum" ] || fail mismatch
	else
		[ $(($(wc -c <"$new"))) -eq "$size" ] || fail short
	fi
	[ "$action" = put ] || return 0
	if [ -f "$target" ] && [ ! -L "$target" ]; then
		describe "$target"
		[ "$links" -le 1 ] || fail links
		inherit
	elif [ -n "$source" ] && copies_attributes; then
		copy_attributes "$source" "$new"
	fi
	# What was another user's can be given back only by root.
	[ -z "$source" ] || [ -z "$owner" ] || { try owner chown "$owner" "$new"; owner=; }
	set_attributes "$new" "$mode" "$owner" || fail said
}
set_attributes() { { [ -z "$3" ] || chown "$3" "$1"; } && { [ -z "$2" ] || chmod "$2" "$1"; }; }

# So many files are not flushed, as those of a tree are not.
is_like_tree() { [ "$steps" -gt 200 ]; }
flush_step() { [ "$action" != put ] || flush "$new" || fail said; }
# The lock keeps out our own writers only.
check_step() {
	case $expect in
	'') ;;
	none) ! is_there "$target" || fail changed ;;
	*) if [ ! -f "$target" ] || { hash_of "$target" && [ "$got" != "$expect" ]; }; then fail changed; fi ;;
	esac
}
# The copy is flushed, since after a crash it is all that is left of the old content.
keep_step() {
	[ -n "$kept" ] && [ -n "$store" ] && keep_copy "$target" "$kept" || return 0
	is_like_tree || flush "$copy" 2>/dev/null || give_up full
}
# Where the store has no copy, that in the stage must outlast a crash, as a backup does.
back_up_step() {
	[ -z "$aside" ] || [ ! -d "$stage" ] || [ -d "$stage/backup" ] || mkdir "$stage/backup" || fail said
	[ "$action" != overwrite ] || { cat "$target" >"$old" && flush "$old"; } || fail said
}

# move FROM is mv to the target, even where that is a link to a folder.
move() {
	[ -d "$target" ] || { mv -f "$1" "$target"; return; }
	mkdir "$1.as" && mv "$1" "$1.as/${target##*/}" || return
	mv -f "$1.as/${target##*/}" "${target%/*}/" || { mv "$1.as/${target##*/}" "$1"; return 1; }
}
# The old file keeps a name in the stage, so that a rename brings it back whole.
do_put() {
	if is_there "$target"; then
		{ [ ! -L "$target" ] && ln "$target" "$old" 2>/dev/null; } || cp -RPp "$target" "$old" || return
		replaced="$replaced $step "
	fi
	move "$new"
}
undo_put() {
	if [ "$step" = "$broken_step" ] && is_there "$new"; then return; fi
	case $replaced in *" $step "*) bring_back ;; *) [ -d "$stage_in/" ] && rm -f "$target" ;; esac
}
# The commands must not come upon the old files, or clear them away. So the stage moves into the store where a rename can
# take it there, which a hard link proves.
hide_step() {
	if [ "$stage" = "$hidden" ] || [ ! -d "$stage" ] || [ -e "$stage/.gitignore" ]; then return; fi
	echo '*' >"$stage/.gitignore"
	[ "$run" != "$first_store/$change" ] || { ln "$run.place" "$stage/link" && mv "$stage" "$hidden"; } || :
} 2>/dev/null
# find_old takes the store's copy if a command has removed a stage that could not move.
find_old() {
	! is_there "$old" || return 0
	copy=$first_store/$change$kept
	[ -f "$copy" ] && { [ -d "$stage" ] || mkdir -m 700 "$stage"; } && cp -p "$copy" "$old" && return
	echo "$target: what was set aside of it has been removed" >&2
	return 1
}
bring_back() { find_old && move "$old" && { [ -L "$target" ] || undo_attributes; }; }
do_link() { do_put; }
undo_link() { undo_put; }
# Its owner may write a file that is read-only.
open_target() { [ -w "$target" ] || { chmod u+w "$target" && mode=${mode:-$old_mode}; }; }
do_overwrite() { open_target && cat "$new" >"$target" && flush "$target" && do_attributes; }
undo_overwrite() {
	rm -f "$new"
	find_old && { cmp -s "$old" "$target" || { open_target && cat "$old" >"$target"; }; } && undo_attributes
}
do_remove() { mv -f "$target" "$old"; }
undo_remove() { if [ "$step" != "$broken_step" ] || is_there "$old"; then bring_back; fi; }
do_mkdir() { mkdir "$target" || [ -d "$target" ]; }
# A folder into which others have put something stays.
undo_mkdir() { [ ! -d "$target" ] || do_rmdir; }
do_rmdir() { rmdir "$target" 2>/dev/null || left_over="$left_over $step"; }
undo_rmdir() { [ -d "$target" ] || { mkdir "$target" && set_attributes "$target" "$old_mode" "$old_owner"; }; }
do_attributes() { [ ! -L "$target" ] && set_attributes "$target" "$mode" "$owner"; }
undo_attributes() (
	[ ! -L "$target" ] || exit
	describe "$target"
	[ "$ids" != "$old_owner" ] || old_owner=
	[ "$octal$old_owner" = "$old_mode" ] || set_attributes "$target" "$old_mode" "$old_owner"
)
left_over='' replaced=''
