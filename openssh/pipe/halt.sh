# stop_command PID stops what the supervisor with that id runs, and tells how that went.
stop_command() {
	# This keeps the supervisor from telling a status that is not the command's own.
	kill -TERM "$1" 2>/dev/null
	report=$(stop_tree pipe "$1" "$1" 2>/dev/null)
	case $report in
	*:stopped:KILL*) say stopped:KILL ;;
	*:stopped:*) say stopped:TERM ;;
	*:survived:*) say survived ;;
	esac
}
