listening_rows() { awk 'FNR > 1 && $4 == (FILENAME ~ /tcp/ ? "0A" : "07") { print substr(FILENAME, 11), $2 }' "$@"; }

# The first line names the form of the others.
listeners() {
	if has ss && rows=$(ss -tulnp 2>/dev/null) && [ "$rows" ]; then
		printf 'ss\n%s\n' "$rows"
	elif [ -r /proc/net/tcp ] && has netstat && rows=$(netstat -tulnpW 2>/dev/null || netstat -tuln 2>/dev/null); then
		printf 'netstat\n%s\n' "$rows"
	elif [ -r /proc/net/tcp ]; then
		echo proc
		set --
		for table in /proc/net/tcp /proc/net/tcp6 /proc/net/udp /proc/net/udp6; do
			[ ! -r "$table" ] || set -- "$@" "$table"
		done
		listening_rows "$@"
	else
		need netstat
		echo netstat
		filtered unconnected netstat -an
	fi
}

unconnected() { sed -n '/^[tu][cd]p.*\*\.\*/p'; }

interfaces() {
	need ip
	ip -o addr show
}
