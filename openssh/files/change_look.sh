# The first part of a change to several files: it takes their locks and describes them. The locks are held to the end of
# the change, so that nobody sees files that may yet be rolled back.
littered=0 claims=''

add_litter() {
	littered=$((littered + 1))
	eval "litter_$littered=\$1"
	litter="$litter \"\$litter_$littered\""
}

# locate HOW ABOVE PATH sets $target, and $anchor: the real path of the nearest folder that exists, from ABOVE or else
# the target's own upwards. The lock and the stage go there. With HOW "follow", links at the path's end are followed.
locate() {
	current=$3 target=$3
	[ "$1" != follow ] || follow "$3"
	anchor=${2:-${target%/*}}
	anchor=${anchor%/}
	until [ -d "$anchor/" ]; do anchor=${anchor%/*}; done
	target=${target#"$anchor"}
	cd -P "$anchor/" 2>/dev/null || fail denied
	case $target in /*/*) kind=tree ;; *) kind=folder ;; esac
	anchor=${PWD%/}
	target=$anchor$target
}

# each_lock FUNCTION LOOK... calls the function with $locked and $kind set, once for each run of equal locks.
each_lock() {
	visit=$1 previous=''
	shift
	while [ $# -gt 0 ]; do
		if [ "$1" != kept ]; then
			locate "$1" "$2" "$3"
			locked=$anchor
			# Such a file can still be written in place.
			if [ ! -w "$anchor/" ] && [ -f "$target" ]; then describe "$target" && locked=/tmp kind=$inode; fi
			claim=$locked/$claim_prefix-$kind-$claimant
			[ "$claim" = "$previous" ] || [ ! -w "$locked/" ] || "$visit"
			previous=$claim
		fi
		shift 4
	done
}
# These claims are empty folders, which a command such as git add does not see.
raise_claim() {
	[ ! -d "$claim" ] || return 0
	add_litter "$claim"
	claims="$claims \"\$litter_$littered\""
	mkdir "$claim" || fail said
}
# Those who cannot see this process go by a claim's age.
refresh_claims() { [ -z "$claims" ] || eval "touch -c $claims"; }
look_for_rivals() {
	case $kind in folder | tree) look_from_folder ;; *) look_in "$locked" "$kind" ;; esac
	# Its folder has been made or removed meanwhile.
	[ -d "$claim" ] || rival=${rival:-$claim}
}
# lock_all LOOK... takes all of the locks or none, so that two changes cannot wait for each other.
lock_all() {
	unlocked=$litter
	while :; do
		rival='' yield=''
		each_lock raise_claim "$@"
		each_lock look_for_rivals "$@"
		[ -n "$rival" ] || return 0
		if [ -n "$yield" ]; then
			eval "rm -rf $claims"
			litter=$unlocked claims=''
		fi
		wait_for_rival
	done
}

# look LOOK... takes four words for each path: those of locate, and the size up to which its content is wanted in place of
# its sum. HOW "kept" is for a file of the store, which needs no lock.
look() {
	[ -n "$dry_run" ] || lock_all "$@"
	while [ $# -gt 0 ]; do
		locate "$1" "$2" "$3"
		say found "$target"
		if [ -w "$anchor/" ]; then say root "$anchor/"; else say shut "$anchor/"; fi
		if [ -L "$target" ] || [ -e "$target" ]; then look_at_target "$4"; fi
		shift 4
	done
}
look_at_target() {
	entry=$(stat "$flag" "$format" "$target") || fail said
	printf '%s\n' "$entry"
	entry=${entry#*/}
	entry=${entry%%/*}
	if [ -L "$target" ]; then
		say link
		readlink "$target" || fail said
	elif [ ! -f "$target" ] || [ ! -r "$target" ]; then
		:
	elif [ ${#entry} -le 9 ] && [ "$entry" -lt "$1" ]; then
		say data
		head -c "$1" "$target" || fail said
	else
		say hash
		digest <"$target"
	fi
}
# sum_from FILE BYTE and sum_to FILE LENGTH are for a file that was appended to.
sum_from() { say hash && tail -c "+$2" "$1" | digest; } 2>/dev/null
sum_to() { say hash && head -c "$2" "$1" | digest; } 2>/dev/null
