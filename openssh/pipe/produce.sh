# Runs the command that the line on stdin launches, and sends its output, the sum of that, and its exit status.
IFS= read -r _mcp_l || exit
# What a start-up file prints is no part of the data.
await_start() {
	while IFS= read -r line; do
		case $line in *"${marker}start ") return 0 ;; esac
	done
	return 1
}
launch() {
	(exec </dev/null 2>&6 4>&- 5>&- 6>&- && eval "$_mcp_l")
	echo $? >&5
} 6>&2 2>/dev/null
code=$({ launch | { await_start && tell data && pass_on; } >&4; } 5>&1)
tell "status:$code"
