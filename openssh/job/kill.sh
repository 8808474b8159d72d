# shellcheck shell=sh disable=SC2154
# Stops job $1, starting with signal $2. Prints one word and, after some, a second field.
umask 077
choose "$1"
find_state
case $state in
running) ;;
lost)
	field stopped
	if [ "$value" = survived ]; then echo no-answer; elif [ "$pid" ]; then echo gone; else echo nopid; fi
	exit
	;;
finished) echo gone && exit ;;
*) echo "$state" && exit ;;
esac

# The job's group is the supervisor's own, or the one that start.sh recorded, whose leader has ended.
# One that has a leader or holds this script is the server's after all, and only descendants count.
field group
group=$pid
if [ "$value" ] && [ "$value" = "$(group_of "$pid")" ] && [ "$value" != "$(group_of $$)" ] && [ -z "$(group_of "$value")" ]; then
	[ "$value" -le 1 ] || group=$value
fi

# A full disk must not keep a job from being stopped.
echo "$2" 2>/dev/null >"$dir/stopped"
report=$(stop_tree job "$pid" "$group" "$2" 2>/dev/null)
case $report in
*:stopped:*)
	signal=${report##*:stopped:}
	echo "${signal%;}" 2>/dev/null >"$dir/stopped"
	# The supervisor is spared, and ends a moment after its command.
	for pause in 0.01 0.05 0.2 1; do is_running && sleep "$pause"; done 2>/dev/null
	is_running && kill -KILL "$pid"
	echo "signalled ${signal%;}"
	;;
*:survived:*)
	# A shell that is still there may yet end with a code of its own.
	if is_running; then rm -f "$dir/stopped"; else echo survived 2>/dev/null >"$dir/stopped"; fi
	pids=${report##*:survived:}
	echo "survived${pids%;}"
	;;
*) echo no-answer ;;
esac
