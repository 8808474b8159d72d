# describe PATH sets $bits, the permissions, and $octal, $ids, $links and $inode. It leaves SIZE/TIME in $facts.
describe() {
	if [ "$flag" = -f ]; then facts=%Xp/%u:%g/%l/%z/%m/%d.%i; else facts=%f/%u:%g/%h/%s/%Y/%d.%i; fi
	facts=$(stat "$flag" "$facts" "$1") || exit
	bits=$((0x${facts%%/*} & 0xfff)) inode=${facts##*/} facts=${facts#*/}
	octal=$((bits >> 9))$((bits >> 6 & 7))$((bits >> 3 & 7))$((bits & 7))
	ids=${facts%%/*} facts=${facts#*/}
	links=${facts%%/*} facts=${facts#*/}
	facts=${facts%/*}
}

# hash_of FILE sets $got.
hash_of() {
	say hash
	got=$(digest <"$1")
	got=${got%% *}
	say words
	[ ${#got} -eq 64 ]
}

# inherit gives the staged file $new the attributes of $target, which has been described. $owner is one that is to
# take the place of the target's, if any.
inherit() {
	old_octal=$octal old_ids=$ids
	if copies_attributes; then
		copy_attributes "$target" "$new"
	elif [ "$flag" = -f ] && cp -p "$target" "$stage/twin" 2>/dev/null && cat "$new" 2>/dev/null >"$stage/twin"; then
		flush "$stage/twin" && mv -f "$stage/twin" "$new" || exit
	fi
	describe "$new"
	if [ "$octal $ids" != "$old_octal $old_ids" ]; then
		[ "$ids" = "$old_ids" ] || { [ -n "$owner" ] && chown "$owner" "$new" 2>/dev/null; } ||
			chown "$old_ids" "$new" 2>/dev/null || fail owner
		chmod "$old_octal" "$new" || exit
	fi
}
