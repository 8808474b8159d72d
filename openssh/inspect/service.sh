properties() {
	need_systemd
	systemctl show --property=Id,Description,LoadState,ActiveState,SubState,UnitFileState,Result,MainPID,NRestarts \
		--property=Restart,RestartUSec,ExecMainCode,ExecMainStatus,StateChangeTimestamp,NeedDaemonReload -- "$service"
}

# Its exit status tells the unit's state, not whether it worked.
status_head() { need_systemd && systemctl status --lines=0 --full --no-pager -- "$service" 2>/dev/null | head -n 40; }

last_entries() { tail -n 5000; }

# With --since, --lines keeps the first entries in some versions and the last in others.
recent_log() {
	[ "$entries" != 0 ] || return 0
	open_unit "$service"
	if [ "$since" ]; then
		filtered unreversed journal --reverse --lines="$entries" --since="$since"
	else
		filtered last_entries journal --lines="$entries"
	fi
}

# Turns entries round, and leaves the indented lines of each in their order.
unreversed() {
	awk '/^[^ ]/ { entries[++count] = $0; next } { entries[count] = entries[count] "\n" $0 }
		END { for (; count > 0; count--) print entries[count] }' | last_entries
}

section properties properties
section status status_head
section log recent_log
