# Stops job $job, starting with $signal. The tag of its one record says how that went.
umask 077
choose "$job"
find_state
case $state in
running) ;;
lost)
	field stopped
	if [ "$value" = survived ]; then say no-answer; elif [ "$pid" ]; then say gone; else say nopid; fi
	exit
	;;
finished) say gone && exit ;;
*) say "$state" && exit ;;
esac

# The job's group is the supervisor's own, or the one that start.sh recorded, whose leader has ended.
# One that has a leader or holds this script is the server's after all, and only descendants count.
field group
job_group=$pid
if [ "$value" ] && [ "$value" = "$(group_of "$pid")" ] && [ "$value" != "$(group_of $$)" ] && [ -z "$(group_of "$value")" ]; then
	[ "$value" -le 1 ] || job_group=$value
fi

# A full disk must not keep a job from being stopped.
echo "$signal" 2>/dev/null >"$dir/stopped"
report=$(stop_tree job "$pid" "$job_group" "$signal" 2>/dev/null)
case $report in
*:stopped:*)
	signal=${report##*:stopped:}
	echo "${signal%;}" 2>/dev/null >"$dir/stopped"
	# The supervisor is spared, and ends a moment after its command.
	for wait in 0.01 0.05 0.2 1; do is_running && sleep "$wait"; done 2>/dev/null
	is_running && kill -KILL "$pid"
	say signalled "${signal%;}"
	;;
*:survived:*)
	# A shell that is still there may yet end with a code of its own.
	if is_running; then rm -f "$dir/stopped"; else echo survived 2>/dev/null >"$dir/stopped"; fi
	pids=${report##*:survived:}
	say survived "${pids%;}"
	;;
*) say no-answer ;;
esac
