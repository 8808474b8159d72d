# What both ends of a pipe share. A record has its value in its tag, so every body is the command's own output.
# Records go to descriptor 4, since stdout is often a pipe here.
exec 4>&1
tell() { say "$1" >&4; }
# tee reaches the hasher by a name that needs /proc on Linux, and that a socket does not have.
[ "$(echo ok | tee /dev/stderr 2>&1 >/dev/null | cat)" = ok ] || hasher=
# pass_on copies stdin to stdout. It tells "passed" if that was all of it, and then the SHA-256, which may be empty.
pass_on() {
	if [ -z "$hasher" ]; then
		sum=
		cat && tell passed
	else
		# If the hasher fails, the data still flows.
		{ sum=$({ tee /dev/stderr 2>&1 >&3 && tell passed; } | { $hasher || cat >/dev/null; }); } 3>&1
	fi 2>/dev/null
	tell "hash:${sum%% *}"
}
