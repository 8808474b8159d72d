# commit WHAT is the one way by which staged content gets into its place. WHAT is "file" (put.sh) or "tree"
# (destination.sh), and names five functions, which run in this order:
#
#   flush_WHAT        writes the stage to the disk, as far as that can be done for it alone
#   lock_WHAT_target  takes the lock of lock.sh, waiting at most $lock_wait seconds
#   check_WHAT        compares the target with what is expected of it, and ends the script if it must not change
#   keep_WHAT         saves in the stage what the change could destroy
#   place_WHAT        changes the target. It ends the script if that fails, with `fail kept` if nothing is changed
#
# The record "commit" comes before the first change and "written" after the last. So a whole answer with neither
# proves that nothing was written. Between the two only KILL stops the script: a cut link or a cancel leaves no half.
# With $dry_run set, the commit ends after the check.
commit() {
	"flush_$1"
	"lock_$1_target"
	"check_$1"
	[ -z "$dry_run" ] || exit 0
	"keep_$1"
	say commit
	trap '' HUP INT TERM PIPE
	"place_$1"
	say written
	close_stage
}

# flush FILE calls fsync for that file alone, which `sync FILE` does not do everywhere. It fails only if the disk
# does: a dd that cannot flush an empty file either lacks the option, or the file system does.
flush() {
	why=$(dd if=/dev/null of="$1" conv=notrunc,fsync 2>&1) && return
	[ -w "$1" ] && dd if=/dev/null of="$stage/empty" conv=notrunc,fsync 2>/dev/null || return 0
	printf '%s\n' "${why%%
*}" >&2
	return 1
}

# name_mounts FOLDER NAME gives the real path of what was replaced. Then it lists the mounts of files that have lost
# their name, in each mount namespace that can be read, and our own mounts. A table's first line tells if it is new.
name_mounts() {
	[ -r /proc/self/mountinfo ] && cd -P "$1/" || return 0
	say subject "$PWD/$2"
	say mounts
	awk 'BEGIN {
		for (i = 1; i < ARGC; i++) {
			table = ARGV[i] "/mountinfo"
			if ((getline line <table) > 0 && !seen[line]++) do {
				if (index(line, "//deleted ")) { found = 1; print substr(ARGV[i], 7), line }
			} while ((getline line <table) > 0)
			close(table)
		}
		while (found && (getline line <"/proc/self/mountinfo") > 0) print "self", line
	}' /proc/[0-9]*
	return 0
} 2>/dev/null
