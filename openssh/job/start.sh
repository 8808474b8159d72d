# shellcheck shell=sh disable=SC2154,SC2016
# Starts job $1, whose command is the other arguments joined. Stdin is the line that launches it,
# which holds its variables and so reaches no file or argument, and then its input.
#
# Prints "started", or "refused" where it is certain that the command did not run. Otherwise the folder is kept.
dir=$jobs/$1
shift
give_up() {
	rm -rf "$dir"
	refuse
}

# The command gets the user's umask, which may be one that closes the job's own files to us.
mask=$(umask)
umask 077
mkdir -m 700 "$dir" || refuse
printf %s "$@" >"$dir/cmd" || give_up
date +%s >"$dir/started" || give_up
true >"$dir/output.log" || give_up
# This keeps a block for the exit code, in case the job fills its disk.
echo >"$dir/reserved" || give_up

# The supervisor's $0 is the folder and its $1 the umask. It exits with 97 if it never got to the command.
# It outlives a signal to its group, to say how the command took it. After signal n, ksh93 has the status 256+n
# and yash 384+n. is_running knows it by its last word.
supervisor='trap : HUP INT TERM
IFS= read -r _mcp_l && cat >"$0/input" && echo $$ >"$0/pid" && echo $PPID >"$0/launcher" || exit 97
exec <"$0/input" >>"$0/output.log" 2>/dev/null; rm -f "$0/input"
(exec 2>&1; umask "$1"; eval "$_mcp_l"); _mcp_s=$?
[ $_mcp_s -lt 256 ] || _mcp_s=$((128 + _mcp_s % 128))
[ -e "$0/stopped" ] || echo $_mcp_s >"$0/exit_code" ||
! echo $_mcp_s 1<>"$0/reserved" || mv -f "$0/reserved" "$0/exit_code"'

apart=setsid
if ! command -v setsid >/dev/null; then
	# The job stays in this group. sshd made it for this command alone, with the login shell as its
	# leader; dropbear has one for all of a connection's commands, and leads it itself.
	apart='' group=$(group_of $$)
	case $(cat "/proc/$group/comm" || ps -o comm= -p "$group") in
	*ssh) ;;
	*sh) echo "$group" >"$dir/group" ;;
	esac
fi 2>/dev/null

# A job put in the background with & would ignore SIGINT for good. So it runs in the foreground of a launcher,
# which the job's shell kills just as the command begins, or sends USR1 if the command will not begin.
# The launcher is no subshell, because ksh93 would run that in this process.
launcher='trap "exit 97" USR1; "$@"; [ $? != 97 ] || exit 97'
"$_mcp_sh" -c "$launcher" sh $apart "$_mcp_sh" -c "$supervisor" "$dir" "$mask"
status=$?
rm -f "$dir/launcher"
if [ "$status" -gt 128 ]; then
	echo started
	exit
fi
tail -n 5 "$dir/output.log" >&2
[ "$status" != 97 ] || give_up
exit 1
