# stop_command PID stops what the supervisor with that id runs, and tells how that went.
stop_command() {
	# This keeps the supervisor from telling a status that is not the command's own.
	kill -TERM "$1" 2>/dev/null
	# Killed one by one, a part of a pipeline could see its input end.
	report=$(stop_tree pipe "$1" "$1" TERM at_once 2>/dev/null)
	case $report in
	*:stopped:KILL*) say stopped:KILL ;;
	*:stopped:*) say stopped:TERM ;;
	*:survived:*) say survived ;;
	esac
}
