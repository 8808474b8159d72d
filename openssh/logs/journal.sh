# Ends the shell unless the system's journal can be read. Without this, journalctl shows a user who may not read it
# an empty log, and succeeds. The status is then 77.
check_journal() {
	if ! command -v journalctl >/dev/null; then
		echo 'the host has no journalctl' >&2
		exit 1
	elif [ -z "$(journalctl --system --quiet --lines=1 2>/dev/null)" ]; then
		said=$(journalctl --system --lines=1 2>&1 >/dev/null | tail -n 1)
		echo "${said:-the journal is empty}" >&2
		exit 77
	fi
}

# Sets unit to the name that the journal files $1 under, which for an alias is another.
open_unit() {
	check_journal
	unit=$1
	[ -z "$(journal --lines=1)" ] || return 0
	for property in $(systemctl show --property=Id,LoadState -- "$1" 2>/dev/null); do
		case $property in
		Id=*) unit=${property#Id=} ;;
		LoadState=not-found)
			echo 'no such unit is known to systemd or its journal' >&2
			exit 1
			;;
		esac
	done
}

journal() { journalctl --quiet --no-pager --all --output=short-iso --unit="$unit" "$@"; }

# with_cursor OPTION... prints entries and then their cursor. journalctl fails for want of one if the unit has no entry.
with_cursor() {
	journal --show-cursor "$@" || { any=$(journal --lines=1) && [ -z "$any" ]; } || echo 'journalctl failed' >&2
}
