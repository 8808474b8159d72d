need_systemd() { { has systemctl && [ -d /run/systemd/system ]; } || absent 'the host does not run systemd'; }

# Some versions put a dot before a failed unit even with --plain.
notable_units() {
	awk '{ sub(/^[^A-Za-z0-9-]+/, "") }
		$3 == "failed" || ($1 ~ /\.service$/ && $4 ~ /^(running|auto-restart)/) { print $4, $1 }'
}

units() {
	need_systemd
	filtered notable_units systemctl list-units --plain --full --no-legend --no-pager
}
