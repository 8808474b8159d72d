# The lock that makes commits take turns. It needs no program but rm, and to wait sleep and date.
#
# A writer makes a claim, an empty file with a name of its own, and then lists the others' claims. It has the
# lock if none of them is alive. Of two writers, the later to list sees the other, so they never both have it.
# No claim is ever taken over: that of a dead process does not count, and anyone may remove it.
#
# A claim's name ends in -KIND-MACHINE-START-PID. START tells a process from a later one with the same id.
claim_prefix=.ssh-mcp-000000000000-lock claimant='' deadline=''

name_claimant() {
	machine=''
	read_boot
	read -r machine </proc/sys/kernel/hostname || machine=$(uname -n)
	case $machine in */*) machine=${machine##*/} ;; esac
	start_of $$
	own_start=$start claimant=$machine-$start-$$
} 2>/dev/null

# is_alive CLAIM KIND. A process that cannot be seen from here, as one on another machine or in a container, is taken
# to live until its claim is two minutes old.
is_alive() {
	pid=${1##*-} rest=${1%-*}
	case $pid in '' | *[!0-9]*) return 1 ;; esac
	case $1 in *-lock-"$2-$machine-${rest##*-}-$pid")
		if [ -n "$own_start" ] && { [ -O "$1" ] || sees_all; }; then
			start_of "$pid"
			[ "$start" = "${rest##*-}" ]
			return
		fi
		[ ! -O "$1" ] || kill -0 "$pid" || return 1
		case $rest in *-"${boot%%-*}".*) ;; *) [ -z "$boot" ] || return 1 ;; esac
	esac
	[ -z "$(find "$1" -mmin +2)" ]
} 2>/dev/null
sees_all() { start_of 1 && [ -n "$start" ]; }

# look_in FOLDER KIND sets $rival to a living claim there, and $yield if that one is to go first.
look_in() {
	for other in "$1/$claim_prefix-$2"-*; do
		# Our own claims come up too, perhaps under another spelling of their folder.
		if [ ! -e "$other" ] || [ "${other%-"$claimant"}" != "$other" ]; then continue; fi
		if is_alive "$other" "$2"; then
			rival=$other
			[ "$pid" -gt $$ ] || yield=yes
		else
			rm -rf "$other" 2>/dev/null
		fi
	done
}

# take FOLDER KIND LOOK makes $claim, and waits until the function LOOK finds no rival. While it waits, only the
# writer with the lowest process id keeps its claim up, so one of them gets through.
take() {
	[ -n "$claimant" ] || name_claimant
	claim=$1/$claim_prefix-$2-$claimant
	if [ "$2" = folder ] || [ "$2" = tree ]; then folder_claim=$claim; else file_claim=$claim; fi
	while :; do
		set -C
		[ -f "$claim" ] || true >"$claim" || exit
		set +C
		rival='' yield=''
		"$3"
		[ -n "$rival" ] || return 0
		[ -z "$yield" ] || rm -f "$claim"
		wait_for_rival
	done
}
wait_for_rival() {
	now=$(date +%s) || now=$((${now:-0} + 1))
	deadline=${deadline:-$((now + lock_wait))}
	[ "$now" -le "$deadline" ] || { say rival "$rival" && fail locked; }
	sleep 0.02 2>/dev/null || sleep 1
}

look_in_folder() { look_in "$1" folder; look_in "$1" tree; }
# The claim of a tree covers all below it.
look_from_folder() {
	look_in_folder "$locked"
	up=$locked
	while [ -d "$up/.." ] && [ ! "$up/" -ef "$up/.." ]; do
		up=$up/..
		look_in "$up" tree
	done
}
look_from_tree() { look_from_folder; tree_folders look_below; }
look_below() { for name; do look_in_folder "$locked/$name"; done; }
look_for_file() { look_in "$shared_tmp" "$locked_file"; }

# lock_folder FOLDER excludes every other commit to a file in it.
lock_folder() { locked=$1 && take "$1" folder look_from_folder; }
# lock_tree FOLDER does so for all folders below it too. The function tree_folders calls its argument with the
# names of those that are to change, where a commit may be under way.
lock_tree() { locked=$1 && take "$1" tree look_from_tree; }
# lock_file DEVICE.INODE is for a file that can be written without its folder, or by a name in another folder.
lock_file() {
	[ -z "$file_claim" ] || rm -f "$file_claim"
	locked_file=$1 shared_tmp=/tmp
	[ -w /tmp ] || shared_tmp=${TMPDIR:-/var/tmp}
	# A full or read-only temporary folder must not stop the write that may mend it.
	[ -n "$claimant" ] || name_claimant
	set -C
	true 2>/dev/null >"$shared_tmp/$claim_prefix-$1-$claimant" || { set +C && return; }
	take "$shared_tmp" "$1" look_for_file
}
