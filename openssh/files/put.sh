# Puts one file in place. scripts.go describes its inputs.
if [ -n "$received" ]; then
	# Rename the stage to our pid, so that a concurrent writer does not delete it as abandoned.
	own_stage "${received%-*}-$$"
	{ mv "$received" "$stage" 2>/dev/null && [ -f "$stage/part" ]; } || fail stage-lost
	start_pulse
else
	open_stage "$stage_in" "$key" "$identity"
	cat >"$stage/part" || exit
fi
new=$stage/part

if [ -n "$sum" ] && hash_of "$new" && [ "$got" = "$sum" ]; then
	say verified
else
	[ $(($(wc -c <"$new"))) -eq "$size" ] || fail short
	[ -z "$sum" ] || [ ${#got} -ne 64 ] || fail mismatch
fi

is_as_expected() {
	[ -n "$expect" ] || return 0
	[ -r "$target" ] || fail denied
	if [ -z "$expect_by" ]; then
		hash_of "$target" || fail unhashed
		[ "$got" = "$expect" ]
	else
		# A host that lacks this program too has only the comparison that the caller made.
		got=$("$expect_by" <"$target" 2>/dev/null) || return 0
		[ "${got%% *}" = "$expect" ]
	fi
}

adjust() {
	[ -z "$time" ] || TZ=UTC0 touch -t "$time" "$1" 2>/dev/null
	[ -z "$owner" ] || try owner chown "$owner" "$1"
	[ -z "$mode" ] || try mode chmod "$mode" "$1"
}
is_renamed() { [ -z "$present" ] || [ "$placement" = replace ]; }
# Makes a file that is to be renamed all that the target is to be.
dress() {
	is_renamed || return 0
	if [ -n "$present" ]; then
		refuse_links "$links"
		old_bits=$bits
		inherit
		# An executable source makes the file executable for those who may read it. 0x49 is --x--x--x.
		if [ -n "$executable" ] && [ $((old_bits & 0x49)) -eq 0 ]; then
			try mode chmod "$(printf %o $((old_bits | old_bits >> 2 & 0x49)))" "$new"
		fi
	elif [ -n "$new_mode" ]; then
		chmod "$new_mode" "$new" 2>/dev/null
	fi
	adjust "$new"
}

flushed=
flush_file() {
	[ -z "$flushed$dry_run" ] && is_renamed || return 0
	flush "$new" || exit
	flushed=yes
}

# The validator runs outside the lock, since it may take any time.
run_validator() {
	if [ -n "$expect" ]; then
		[ -r "$target" ] || fail denied
		# While the file is open, no other gets its inode number.
		exec 6<"$target"
	fi
	[ -z "$present" ] || describe "$target"
	validated=$inode
	is_as_expected || fail changed
	flush_file
	dress
	# Validators go by a file's name.
	mkdir "$stage/new" && mv "$new" "$stage/new/${target##*/}" || exit
	new=$stage/new/${target##*/} command=
	case $new in *[!A-Za-z0-9_./-]*) operand="\"\$1\"" ;; *) operand=$new ;; esac
	while [ "$validate" != "${validate#*%s}" ]; do
		command=$command${validate%%%s*}$operand validate=${validate#*%s}
	done
	(cd "$validate_in" && unset LC_ALL && exec "${_mcp_sh:-sh}" -c "$command$validate" sh "$new" </dev/null >&2 6<&-) ||
		{ echo "[exit code: $?]" >&2 && fail invalid; }
}

# Whoever may write the file may write its folder too. 0x12 is ----w--w-.
has_one_way_in() { [ -w "$folder/" ] && [ -O "$target" ] && [ "$links" -le 1 ] && [ $((bits & 0x12)) -eq 0 ]; }
# It leaves the target judged and described as it is under the lock.
lock_file_target() {
	[ ! -w "$folder/" ] || lock_folder "$folder"
	locked_file=
	while judge_target && [ -n "$present" ]; do
		describe "$target"
		if [ "$inode" = "$locked_file" ] || has_one_way_in; then break; fi
		lock_file "$inode"
	done
}

check_file() {
	checked=$inode
	if [ -n "$present" ]; then
		say replaced "${facts#*/}"
		old_attributes="$octal $ids" old_size=${facts%/*}
	fi
	dress
	is_as_expected && return
	# The file was written to while the validator ran, perhaps by the validator.
	[ "$checked" != "$validated" ] || fail disturbed
	fail changed
}

rename_over() {
	mv -f "$new" "$target" && return
	[ -e "$new" ] || exit 1
	stop_pulse
	# The kernel's table of mounts tells whether the target is a mount point.
	cd -P "$folder/" 2>/dev/null && say subject "$PWD/${target##*/}" && say mounts && sed 's/^/self /' /proc/self/mountinfo 2>/dev/null
	fail move
}
# Fails if a program that takes no lock has made the file since the check. mv -n has no common exit code.
rename_to_new() {
	mv -n "$new" "$target" 2>/dev/null
	[ -e "$new" ] || return 0
	[ ! -e "$target" ] && rename_over
}
# With the stage elsewhere, a failure may only mean that the target's file system cannot flush, as /proc.
flush_target() { flush "$target" || [ "$stage_in" != "$folder" ]; }
# What was appended is never cut off, since another process may have added to it. So room is proved first.
append() {
	if [ "$stage_in" = "$folder" ]; then
		{ cat "$new" >"$stage/room" && true >"$stage/room"; } || fail kept
	elif [ "$size" -gt 0 ]; then
		# The last of df's lines starts with a name, the size, what is used and what is free.
		row=$(df -Pk "$target" 2>/dev/null | tail -n 1)
		word 2 "$row" && total=$word
		word 4 "$row"
		case $total:$word in 0:* | *[!0-9:]* | *:) ;; *) [ "$word" -ge $((size / 1024)) ] || fail full ;; esac
	fi
	length=$(wc -c 2>/dev/null <"$target")
	if ! cat "$new" >>"$target"; then
		[ -n "$length" ] && [ "$(wc -c <"$target")" = "$length" ] && fail kept
		fail partial
	fi
	flush_target || fail unflushed
	adjust "$target"
}
keep_file() {
	[ -n "$present" ] || return 0
	if [ "$placement" = replace ] && has_room "$old_size"; then
		keep_copy "$target" "$kept" && unrecorded=$copy
	fi
	# Only a write in place can leave a file that is neither old nor new.
	[ "$placement" = in-place ] || return 0
	ln -s "$target" "$stage/of" 2>/dev/null
	{ cat "$target" >"$stage/copy" && flush "$stage/copy" && mv "$stage/copy" "$stage/backup"; } || fail kept
}
overwrite() {
	true >"$target" || fail kept
	if ! { cat "$new" >"$target" && flush_target; }; then
		rm -f "$new"
		cat "$stage/backup" >"$target" && flush_target && fail kept
		keep=yes
		say backup "$stage/backup"
		fail torn
	fi
	adjust "$target"
}
place_file() {
	if [ -z "$present" ] && [ -n "$exclusive" ]; then
		rename_to_new || fail exists
	elif [ -z "$present" ] && [ "$placement" = append ]; then
		rename_to_new || append
	elif is_renamed; then
		rename_over
	elif [ "$placement" = append ]; then
		append
	else
		overwrite
	fi
	[ -z "$store" ] || ! cd -P "$folder/" 2>/dev/null || record_file "${PWD%/}"
}
# record_file FOLDER is given the target's folder by its real path.
record_file() {
	umask 077
	unrecorded=
	if [ -z "$present" ]; then
		add_entry replace none "file - - $size $content" '' "$1/${target##*/}"
		while [ "$made" -gt 0 ]; do
			add_entry replace none 'dir - - 0 ' '' "$1"
			set -- "${1%/*}"
			made=$((made - 1))
		done
		end_record 0
		return
	fi
	attributes=$old_attributes kept_size=$old_size
	[ "$placement$mode$owner$executable" = replace ] || { describe "$target" && attributes="$octal $ids"; }
	case $placement in
	append) kept='' kept_size=0 ;;
	in-place) has_room "$old_size" && keep_copy "$stage/backup" "$kept" ;;
	esac
	add_entry "$placement" "file $old_attributes $old_size " "file $attributes $size $content" "$kept" "$1/${target##*/}"
	end_record "$kept_size"
}

# unmake removes the folders that were made for the file, unless something is in them.
unmake() { while [ "$made" -gt 0 ] && rmdir "$folder"; do folder=${folder%/*} made=$((made - 1)); done; } 2>/dev/null

validated=none inode=
if [ -n "$validate" ]; then
	trap 'close_stage; unmake; say exit' EXIT
	run_validator
fi
commit file
[ -z "$present" ] || [ "$placement" = append ] || name_mounts "$folder" "${target##*/}"
