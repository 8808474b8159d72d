# Some sleeps know no fractions.
pause() { sleep "$1" 2>/dev/null || sleep "$2"; }

# The first pause lets the probe's own start pass.
cpu() {
	need_proc stat
	pause 0.03 0
	read -r before </proc/stat
	pause 0.2 1
	read -r after </proc/stat
	printf '%s\n' "$before" "$after"
}

sample_processes() {
	cat /proc/uptime /proc/[0-9]*/stat 2>/dev/null
	pause 0.24 1
	cat /proc/uptime /proc/[0-9]*/stat 2>/dev/null
}

# Prints "list pid percent KiB user name" for the five busiest and the five largest. A command line may hold a
# secret, so only the name is read.
processes() {
	need_proc uptime
	need awk
	[ -r /proc/1/stat ] || echo hidden
	sample_processes | awk '
		function top(list, weight,    rank, pid, best, file, line, word, kib, uid) {
			for (rank = 0; rank < 5; rank++) {
				best = ""
				for (pid in weight) if (weight[pid] > 0 && (best == "" || weight[pid] > weight[best])) best = pid
				if (best == "") return
				weight[best] = kib = 0
				uid = ""
				file = "/proc/" best "/status"
				while ((getline line <file) > 0) {
					split(line, word)
					if (word[1] == "VmRSS:") kib = word[2]
					if (word[1] == "Uid:") uid = word[3]
				}
				close(file)
				if (uid != "") print list, best, int(used[best] / seconds + 0.5), kib, (uid in user ? user[uid] : uid), name[best]
			}
		}
		/^[0-9]+\.[0-9]+ [0-9.]+$/ { seconds = $1 - began; began = $1; round++; next }
		/^[0-9]+ \(/ && match($0, /\) [^)]*$/) && split(substr($0, RSTART + 2), field) > 21 {
			if (round == 1) { ticks[$1] = field[12] + field[13]; next }
			name[$1] = substr($0, length($1) + 3, RSTART - length($1) - 3)
			busy[$1] = used[$1] = ($1 in ticks) ? field[12] + field[13] - ticks[$1] : 0
			large[$1] = field[22] + 0
		}
		END {
			if (round != 2 || seconds <= 0) exit 1
			while ((getline line <"/etc/passwd") > 0) if (split(line, field, ":") > 2 && !(field[3] in user)) user[field[3]] = field[1]
			top("cpu", busy)
			top("memory", large)
		}'
}
