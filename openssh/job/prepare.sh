# Ends a start that has certainly not run its command.
refuse() {
	say refused
	exit 1
}

# Makes the folder of all jobs, and removes the jobs in which nothing has happened for seven days.
(umask 077 && mkdir -p "$jobs") || refuse
find "$jobs/." -mindepth 1 -maxdepth 1 -type d -mtime +6 2>/dev/null | while IFS= read -r old; do
	case ${old#"$jobs/./"} in '' | *[!A-Za-z0-9-]*) continue ;; esac
	choose "${old##*/}"
	find_state
	case $state in finished | lost) ;; *) continue ;; esac
	if [ -f "$dir/started" ] && [ -z "$(find "$dir" -mtime -7)" ]; then rm -rf "$dir"; fi
done 2>/dev/null
