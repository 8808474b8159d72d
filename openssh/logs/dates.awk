# Dates a line of a log. recent.awk and old.awk each follow this file. See since.sh for the variables.
#
# A "stamp" is the date and time in a line. It gives a range of Unix times, from "earliest" to "latest", because a
# zone's name or the order of day and month can have several meanings.
# Expressions are written out because some awks compile one in a variable anew each time, and mawk has no {n}.
BEGIN {
	# What a line can be: from after the ceiling, from before the cutoff, from between them, from either side of one,
	# the start of something with no stamp, or more of the line above.
	LATE = 0; OLD = 1; RECENT = 2; DOUBTFUL = 3; LOOSE = 4; CONTINUED = 5
	ceiling = ceiling == "" ? 1e18 : ceiling + 0
	months = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
	# Hours ahead of UTC; for a name of several zones, the least and the most.
	count = split("Z 0 UT 0 UTC 0 GMT 0 WET 0 WEST 1 BST 1 CET 1 CEST 2 MET 1 MEST 2 MEZ 1 MESZ 2 EET 2 EEST 3 " \
		"MSK 3 MSD 4 WAT 1 CAT 2 SAST 2 EAT 3 IST 1:5.5 IDT 3 TRT 3 PKT 5 NPT 5.75 ICT 7 WIB 7 WITA 8 WIT 9 HKT 8 " \
		"SGT 8 MYT 8 PHT 8 JST 9 KST 9 AWST 8 ACST 9.5 ACDT 10.5 AEST 10 AEDT 11 ChST 10 NZST 12 NZDT 13 " \
		"NST -3.5 NDT -2.5 AST -4:3 ADT -3 BRT -3 ART -3 EST -5 EDT -4 CST -6:8 CDT -5:-4 MST -7 MDT -6 " \
		"PST -8:8 PDT -7 AKST -9 AKDT -8 HST -10 HDT -9 SST -11:8", words, " ")
	for (i = 1; i < count; i += 2) zones[words[i]] = words[i + 1]
	zones["utc"] = zones["z"] = 0
	# The lead that a stamp may have over its file's last change.
	lead = 172800
	check_last_stamp()
}

# A file was last changed when its last line was written. If that line has no zone, this shows whether it is in UTC,
# as the lines of many programs and containers are. Otherwise clock_is_behind is set if it seems older than it is.
function check_last_stamp(    command, line, last, count) {
	if (unpack != "cat") return
	command = "tail -c 4096 <\"$LOG\" 2>/dev/null | tr -d '\\000'"
	while ((command | getline line) > 0) last[++count] = line
	close(command)
	while (count > 0 && classify(last[count]) >= LOOSE) count--
	if (!count || !dated || has_zone) return
	if (named_offset != 0 && wall > modified - 120 && wall < modified + 120) {
		if (low_offset > 0) low_offset = 0
		if (high_offset < 0) high_offset = 0
	} else {
		clock_is_behind = latest < cutoff + 0
	}
}

function classify(text,    indented) {
	dated = 0
	sub(/^(\357\273\277|\377)/, "", text)
	if (text ~ /^(\t| [ \t]|[ \r]*$|Caused by|[]})]|[a-z][a-z0-9.]*\.[A-Z][A-Za-z0-9$]*(Exception|Error))/) {
		# Such a line may quote any date, so its own counts only if it is recent.
		if (text !~ /^[ \t]+[[0-9].*[0-9]:[0-5][0-9]/) return CONTINUED
		indented = 1
	}
	text = substr(text, 1, 65536)
	if (text ~ /^ ?[{] *"/) dated = read_json(text)
	else if (text ~ /[0-9][0-9]/) dated = read_text(substr(text, 1, 400))
	if (indented) return dated && latest >= cutoff + 0 && earliest <= ceiling ? DOUBTFUL : CONTINUED
	if (dated && earliest > ceiling) return LATE
	if (dated) return latest < cutoff + 0 ? OLD : earliest >= cutoff + 0 && latest <= ceiling ? RECENT : DOUBTFUL
	# It has a time of its own, in a form that is not known here.
	if (text ~ /^ ?[{] *"/ || substr(text, 1, 32) ~ /(^|[^.:0-9])[0-2]?[0-9]:[0-5][0-9]([^0-9]|$)/) return DOUBTFUL
	return text ~ /^[[(<]? *[0-9][0-9][0-9][0-9]/ ? DOUBTFUL : LOOSE
}

# Reads the time of a JSON record. If it has several of the usual keys, the range covers them all.
function read_json(text,    done, rest, found, low, high) {
	for (rest = text; match(rest, /"(time|timestamp|ts|@timestamp|@t)" *: *"?/);) {
		done = done substr(rest, 1, RSTART + RLENGTH - 1)
		rest = substr(rest, RSTART + RLENGTH)
		if (depth(done) != 1 || !read_value(rest, done)) continue
		if (!found++ || earliest < low) low = earliest
		if (latest > high) high = latest
	}
	if (found) {
		earliest = low
		latest = high
		if (found > 1) layout = ""
		return 1
	}
	if (!match(text, /"(Time|Timestamp|asctime|datetime|timeMillis|time_local|time_iso8601|StartUTC)" *: *"?/) &&
		!match(text, /"(__REALTIME_TIMESTAMP|t" *: *[{] *"[$]date|instant" *: *[{] *"epochSecond|t)" *: *"?/)) return 0
	done = substr(text, 1, RSTART + RLENGTH - 1)
	rest = substr(text, RSTART + RLENGTH)
	return depth(substr(text, 1, RSTART - 1)) == 1 && read_value(rest, done)
}

# How many objects are open at the end of JSON text.
function depth(text) {
	if (text !~ /.[{]/) return 1
	gsub(/\\./, "", text)
	gsub(/"[^"]*"/, "", text)
	return gsub(/[{]/, "", text) - gsub(/[}]/, "", text)
}

# Reads a stamp at the very start of text, which follows head in its line.
function read_value(text, head) {
	text = substr(text, 1, 80)
	if (!read_epoch(text) && !(read_date(text) && before ~ /^([A-Z][a-z]+,? )?$/)) return 0
	before = head before
	return 1
}

# Reads the first stamp of a line, unless the line merely quotes it.
function read_text(text,    head) {
	if (match(text, /^[[]?[12][0-9]/) && read_epoch(substr(text, RLENGTH - 1))) {
		before = substr(text, 1, text ~ /^[[]/)
		return 1
	}
	if (read_date(text) && is_heading(before)) return 1
	if (match(text, /(^| )(time|timestamp|ts|t)="?|msg=audit[(]/)) {
		head = substr(text, 1, RSTART + RLENGTH - 1)
		return head !~ /[0-9]:[0-5][0-9]/ && read_value(substr(text, RSTART + RLENGTH), head)
	}
	if (!match(text, /^[[]?20[0-9][0-9][-\/][01][0-9][-\/][0-3][0-9]/)) return 0
	# A day alone, or with a time that may be in any zone.
	take_fields(substr(text, RLENGTH - 9, 10), "Ymd")
	layout = ""
	has_zone = 1
	wall = days(field["Y"], field["m"], field["d"]) * 86400
	head = text ~ /^.?..........[]:]?( +[^ 0-9]|\r?$)/
	earliest = wall - (head ? high_offset : 14 * 3600)
	latest = wall + 86399 - (head ? low_offset : -12 * 3600)
	return 1
}

# Whether text can stand before a line's own stamp, as a level, a process or a client does, and a sentence does not.
function is_heading(text) {
	if (text ~ /^[^ ]+ [^ ]+ [^ ]+ ([^ ]+ )?[[]$/ && layout ~ /^<d>\/<b>\/<Y>:/) return 1
	gsub(/\033[[][0-9;]*m/, "", text)
	sub(/(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +$/, "", text)
	sub(/^[[]?(trace|debug|info|notice|warn|warning|error|fatal)/, "", text)
	if (length(text) >= 60 || text ~ /[0-9]:[0-5][0-9]|[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]/) return 0
	return text !~ /[a-z] +[["']?$|[a-z]:? [a-z]+[ :]|[="']$/
}

# Reads Unix time in seconds, milliseconds, microseconds or nanoseconds.
function read_epoch(text) {
	if (match(text, /^1\.[0-9]+[eE][+]?0?9/)) {
		layout = ""
		earliest = substr(text, 1, RLENGTH) + 0
	} else if (match(text, /^[12][0-9]*/) && RLENGTH >= 10 && RLENGTH <= 19 && RLENGTH % 3 == 1) {
		layout = "<e>"
		earliest = substr(text, 1, 10) + 0
	} else {
		return 0
	}
	before = ""
	has_zone = 1
	latest = earliest
	# Far from the file's own time, it is some other number.
	return earliest > modified - 10 * 31622400 && earliest < modified + lead
}

# Keeps the form that was just matched if it is the first in the line. Its letters name the fields, as for strftime.
function consider(found, its_order) {
	if (!found || (form_start && RSTART >= form_start)) return
	form_start = RSTART
	order = its_order
}

function find_form(text) {
	form_start = 0
	consider(match(text, /20[0-9][0-9][-\/.][01]?[0-9][-\/.][0-3]?[0-9]([-T_:]|,? +)[0-2]?[0-9]:[0-5][0-9]/), "Ymd")
	if (form_start == 1 || text !~ /[0-9]:[0-5][0-9]/) return form_start
	consider(match(text, /20[0-9][0-9][- ][ADFJMNOS][a-z][a-z][- ][0-3]?[0-9] +[0-2]?[0-9]:[0-5]/), "Ybd")
	consider(match(text, /[0-3]?[0-9][-\/ ][ADFJMNOS][A-Za-z][A-Za-z]+[-\/ ]20[0-9][0-9](:|,? +)[0-2]?[0-9]:[0-5]/), "dbY")
	consider(match(text, /[ADFJMNOS][a-z][a-z]+ +[0-3]?[0-9],? 20[0-9][0-9],? +[0-2]?[0-9]:[0-5]/), "bdY")
	consider(match(text, /[ADFJMNOS][a-z][a-z] +[0-3]?[0-9] +[0-2]?[0-9]:[0-5][0-9]/), "bd")
	consider(match(text, /[0-3][0-9] [ADFJMNOS][a-z][a-z] [0-2][0-9]:[0-5][0-9]:/), "db")
	consider(match(text, /[0-3]?[0-9][.][01]?[0-9][.]20[0-9][0-9],? +[0-2]?[0-9]:[0-5]/), "dmY")
	consider(match(text, /[0-3]?[0-9][-\/][0-3]?[0-9][-\/]20[0-9][0-9](:|,? +)[0-2]?[0-9]:[0-5]/), "mdY dmY")
	consider(match(text, /[0-9]?[0-9][-\/.][0-3]?[0-9][-\/.][0-9][0-9],? +[0-2]?[0-9]:[0-5]/), "ymd mdy dmy")
	consider(match(text, /20[0-9][0-9][01][0-9][0-3][0-9][-T ][0-2][0-9]:[0-5]/), "Ymd")
	consider(match(text, /^[0-9][0-9][01][0-9][0-3][0-9] +[0-2]?[0-9]:[0-5][0-9]:/), "ymd")
	# klog has its level in front.
	if (text ~ /^[IWEF][01][0-9][0-3][0-9] [0-2][0-9]:[0-5][0-9]:/) {
		form_start = 2
		order = "md"
	}
	return form_start
}

# Takes the fields that letters name off the start of text, and returns the rest. It adds what it took to layout, with
# <Y> in place of the year and so on.
function take_fields(text, letters,    i, letter, size) {
	for (i = 1; i <= length(letters); i++) {
		letter = substr(letters, i, 1)
		match(text, letter == "b" ? "[A-Z]" : "[0-9]")
		layout = layout substr(text, 1, RSTART - 1) "<" letter ">"
		text = substr(text, RSTART)
		if (letter == "b") {
			size = match(text, /[^A-Za-z]/) - 1
			field["m"] = (index(months, toupper(substr(text, 1, 3))) + 2) / 3
		} else {
			size = letter == "Y" ? 4 : text ~ /^.[0-9]/ ? 2 : 1
			field[toupper(letter) == "Y" ? "Y" : letter] = substr(text, 1, size) + (letter == "y" ? 2000 : 0)
		}
		text = substr(text, size + 1)
	}
	return text
}

# Reads the first date and time in text. Sets before and after to the text around them.
function read_date(text,    orders, count, i, found, low, high) {
	if (!find_form(text)) return 0
	before = substr(text, 1, form_start - 1)
	if (before ~ /[0-9]$/) return 0
	count = split(order, orders, " ")
	for (i = 1; i <= count; i++) {
		if (!read_stamp(substr(text, form_start), orders[i])) continue
		if (count > 1 && wall > modified + lead) continue
		if (!found++ || wall < low) low = wall
		if (wall > high) high = wall
	}
	if (count > 1) layout = ""
	wall = high
	earliest = low - zone_high
	latest = high - zone_low
	return found
}

# Sets wall to the Unix time that a stamp would be in UTC.
function read_stamp(text, letters,    time, year) {
	layout = ""
	field["Y"] = field["S"] = 0
	after = take_fields(text, letters "HM")
	if (after ~ /^:[0-6][0-9]/) after = take_fields(after, "S")
	if (match(after, /^[.,:][0-9]+/)) pass(RLENGTH, "<f>")
	if (match(after, /^( |\342\200\257)?([AP]M|[ap]m|[ap][.]m[.])/) && substr(after, RLENGTH + 1) !~ /^[A-Za-z0-9]/) {
		if (field["H"] <= 12) field["H"] = field["H"] % 12 + (substr(after, 1, RLENGTH) ~ /[Pp]/ ? 12 : 0)
		pass(RLENGTH, "<p>")
	}
	read_zone()
	if (!field["Y"] && after ~ /^ 20[0-9][0-9]([^0-9]|$)/) {
		after = take_fields(after, "Y")
		if (!has_zone) read_zone()
	}
	if (field["m"] != int(field["m"]) || field["m"] < 1 || field["m"] > 12) return 0
	if (field["d"] < 1 || field["d"] > 31 || field["H"] > 24) return 0
	time = field["H"] * 3600 + field["M"] * 60 + field["S"]
	# With no year, it is the last in which that day is not after the file's last change.
	year = field["Y"] ? field["Y"] : 1971 + int(modified / 31556952)
	do wall = days(year--, field["m"], field["d"]) * 86400 + time; while (!field["Y"] && wall > modified + lead)
	return 1
}

# Moves size bytes from after to layout, or puts a placeholder there.
function pass(size, placeholder) {
	layout = layout (placeholder ? placeholder : substr(after, 1, size))
	after = substr(after, size + 1)
}

# Sets zone_low and zone_high to how far ahead of UTC the zone at the start of after can be.
function read_zone(    name, size, parts, hours) {
	has_zone = 1
	if (match(after, /^ ?(UTC|GMT) ?[-+][0-9]?[0-9](:?[0-5][0-9])?/) || match(after, /^ ?[-+][01][0-9](:?[0-5][0-9])?/) ||
		match(after, /^ ?[-+][0-9]:[0-5][0-9]/)) {
		size = RLENGTH
		name = substr(after, 1, size)
		if (substr(after, size + 1) !~ /^[0-9A-Za-z]/) {
			hours = name
			gsub(/[^0-9]/, "", hours)
			if (length(hours) <= 2) hours = hours "00"
			# To BusyBox a leading zero means octal.
			sub(/^0+/, "", hours)
			hours = int(hours / 100) + hours % 100 / 60
			zone_low = zone_high = (name ~ /-/ ? -3600 : 3600) * hours
			return pass(size)
		}
	}
	size = match(after, /^ ?[(]?[A-Za-z][A-Za-z_\/]*/) ? RLENGTH : 0
	name = substr(after, 1, size)
	sub(/^ ?[(]?/, "", name)
	if (size && name == zone_name) {
		zone_low = zone_high = named_offset
	} else if (name in zones) {
		hours = split(zones[name], parts, ":")
		zone_low = parts[1] * 3600
		zone_high = parts[hours] * 3600
	} else if (is_other_zone(name)) {
		zone_low = -12 * 3600
		zone_high = 14 * 3600
	} else {
		has_zone = size = 0
		zone_low = low_offset
		zone_high = high_offset
	}
	pass(size)
}

function is_other_zone(name) {
	if (name ~ /^(Africa|America|Antarctica|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US)\//) return 1
	return name ~ /^[A-Z][A-Z]?[A-Z]?[A-Z]?T$/ && name !~ /^(ALERT|AUDIT|CRIT|EVENT|EXIT|GET|INIT|OUT|POST|PUT|START|TEST)$/
}

# The days from 1970 to a date.
function days(y, m, d) {
	if (m < 3) { y--; m += 12 }
	return 365 * y + int(y / 4) - int(y / 100) + int(y / 400) + int((153 * m - 457) / 5) + d - 719469
}
