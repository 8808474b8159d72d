# Says whether the port or path $subject is there, after waiting up to $tenths tenths of a second for it to come or,
# with $gone, to go. Where that cannot be told, it fails.
fail() { echo "$1" >&2; exit 1; }

# It reads the kernel's table, so that the service sees no connection. 0A is the state LISTEN.
has_port() {
	if [ -r /proc/net/tcp ]; then
		grep -s -q ":$hex [0:]* 0A " /proc/net/tcp /proc/net/tcp6
	else
		table=$(netstat -an) || fail 'the host has neither /proc/net/tcp nor a netstat that works'
		printf '%s\n' "$table" | grep -q "^tcp.*[.:]$subject .*LISTEN"
	fi
}

has_path() {
	[ ! -e "$subject" ] && [ ! -h "$subject" ] || return 0
	above=$subject
	while [ "$above" ] && [ ! -e "$above" ]; do above=${above%/*}; done
	[ ! -d "$above" ] || [ -x "$above" ] || fail "$subject: Permission denied at $above"
	return 1
}

if [ "$kind" = port ]; then
	hex=$(printf %04X "$subject")
	command -v grep >/dev/null || fail 'the host has no grep'
fi
while :; do
	if "has_$kind"; then state=yes; else state=no; fi
	case $state:$gone in yes: | no:yes) break ;; esac
	[ "$tenths" -gt 0 ] || break
	sleep 0.1 2>/dev/null || { sleep 1 && tenths=$((tenths - 9)); }
	tenths=$((tenths - 1))
done
say state "$state"
