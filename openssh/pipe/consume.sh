# Runs a command on input that it sees the end of only if all of it has come. If stdin ends any sooner, as when the
# source fails or the link is cut, the command is stopped while its input is still open.
#
# Stdin has the supervisor's pid, which that has told, and then pieces: a line with a length, and so many bytes. Each
# waits for the "more" of the one before, because head may read ahead. The first piece launches the command, and one
# of length 0 is the last. After the sum has been told, the line "${marker}finish" ends the command's input.
piece() { read -r length && [ "$length" -gt 0 ] && head -c "$length" && tell more; }
pieces() { while piece; do :; done; }
feed() {
	trap : HUP INT TERM PIPE
	read -r pid || return
	piece && pieces | pass_on && IFS= read -r line && [ "$line" = "${marker}finish" ] && return
	tell stopping
	stop_command "$pid" >&4
} 2>/dev/null
trap : HUP INT TERM PIPE
# In a process group of its own, all parts of a pipeline get a signal at once, so none sees another end first.
command -v setsid >/dev/null && apart=yes || apart=
feed | ${apart:+setsid} "${_mcp_sh:-sh}" -c "$supervisor" "${marker%??????????}" "${marker#??????????}" "$most_unread" 4>&-
