# shellcheck shell=sh disable=SC2154,SC2034
# The operations that take a few lines. $1 names one, and $2 is its path.
case $1 in
stat)
	[ -L "$2" ] || exists "$2" || fail missing
	name_backups "$2"
	stat "$flag" "$format" "$2" || exit
	[ ! -L "$2" ] || { say L && readlink "$2"; }
	;;
sum)
	[ ! -d "$2" ] || fail dir
	exists "$2" || fail missing
	[ -f "$2" ] || fail special
	[ -r "$2" ] || fail denied
	hasher=$bulk
	exec <"$2"
	say H
	if [ "$3" -lt 0 ]; then digest; else head -c "$3" | digest; fi
	say .
	;;
discard) rm -f "$2/part" && rmdir "$2" ;;
mkdir)
	mkdir "$2" && exit
	parent=${2%"${2##*[!/]}"}
	exists "${parent%/*}/" || fail missing
	exit 1
	;;
mkdirs) mkdir -p "$2" ;;
delete)
	[ -L "$2" ] || exists "$2" || fail missing
	stat "$flag" "$format" "$2" || exit
	if [ ! -d "$2" ] || [ -L "$2" ]; then rm -f "$2"; exit; fi
	rmdir "$2" && exit
	for name in "$2"/* "$2"/.[!.]* "$2"/..?*; do
		if [ -e "$name" ] || [ -L "$name" ]; then fail not-empty; fi
	done
	exit 1
	;;
esac
