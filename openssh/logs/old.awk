# Reads some lines of a log, and prints an expression for grep -E. It matches from the start of only such lines as
# dates.awk finds old, and of most of those that are laid out like the ones it was given.
BEGIN {
	levels = "TRACE|DEBUG|INFO|NOTICE|WARN|ERROR|FATAL|CRIT|SEVERE|trace|debug|info|notice|warn|error|fatal"
	# What can follow a stamp without adding to it.
	stamp_end = "[]\"|;)\t]|[,:] |  | [[<|#]| - | (" levels ")|$"
	# The rest of a JSON record in which no key starts like another time's.
	no_other_time = "([^\"]|\"+[^\"t@]|\"+t[^\"is]|\"+ti[^\"m]|\"+time[^\"s]|\"+@[^\"t])*$"
}

function quote(text) {
	gsub(/[\\.*+?(){|^$[]/, "\\\\&", text)
	return text
}

function replace(text, old, new,    at) {
	at = index(text, old)
	return at ? substr(text, 1, at - 1) new substr(text, at + length(old)) : text
}

# An expression for text before a stamp, which allows other numbers, levels and clients.
function heading(text,    result) {
	if (text ~ /^ ?[{]/) return json_heading(text)
	if (text ~ /^[^ ]+ [^ ]+ [^ ]+ [[]$/ && layout ~ /^<d>\/<b>\/<Y>:/) return "[^ {\t][^ T]* [^ :]+ [^ :]+ \\["
	while (match(text, /[0-9]+|[A-Z][A-Za-z]*|[a-z]+/)) {
		result = result quote(substr(text, 1, RSTART - 1))
		word = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		if (word ~ /^[0-9]/) word = "[0-9]{1,7}"
		else if (word ~ /^[DIWEF]$/) word = layout ~ /^<m>/ ? "[IWEF]" : "[DIWEF]"
		else if (word ~ /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)$/) word = "(Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
		else if (word ~ /^(DEBUG|INFO|WARN|WARNING|ERROR)$/) word = "(DEBUG|INFO|WARN|WARNING|ERROR)"
		else if (word ~ /^(debug|info|warn|warning|error)$/) word = "(debug|info|warn|warning|error)"
		else if (result == "type=") word = "[A-Z_]+"
		result = result word
	}
	return result quote(text)
}

# The same for the start of a JSON record: its keys, with any values.
function json_heading(text,    result) {
	while (match(text, /": ?("([^"\\]|\\.)*"|[-0-9.a-z]+),/)) {
		result = result quote(substr(text, 1, RSTART)) ": ?(\"([^\"\\]|\\\\.)*\"|[-0-9.a-z]+),"
		text = substr(text, RSTART + RLENGTH)
	}
	return result ~ /"(time|timestamp|ts|@timestamp|@t)"/ ? "" : result quote(text)
}

# An expression for the numbers below "digits" that have as many digits, or nothing if there are none.
function below(digits,    i, result) {
	for (i = 1; i <= length(digits); i++) {
		if (substr(digits, i, 1) == 0) continue
		result = result "|" substr(digits, 1, i - 1) "[0-" (substr(digits, i, 1) - 1) "]"
		if (i < length(digits)) result = result "[0-9]{" (length(digits) - i) "}"
	}
	return substr(result, 2)
}

# An expression for a field of the layout that is "below" limit[letter], "equal" to it, or "any".
function field_values(letter, relation,    value, i, result) {
	value = limit[letter]
	if (letter == "b") {
		for (i = 1; i <= 12; i++) {
			if (relation == "any" || (relation == "equal" ? i == value : i < value)) {
				result = result "|" substr(months, 3 * i - 2, 1) tolower(substr(months, 3 * i - 1, 2))
			}
		}
		return substr(result, 2)
	}
	if (letter == "Y") return relation == "equal" ? value : "20(" below(sprintf("%02d", value % 100)) ")"
	if (relation == "any") return compact || letter ~ /[MS]/ ? "[0-9]{2}" : "[0-9]{1,2}"
	result = relation == "equal" ? sprintf("%02d", value) : below(sprintf("%02d", value))
	# A month, a day or an hour may have one digit.
	if (compact || letter ~ /[MSy]/ || result == "") return result
	if (relation == "equal") return value < 10 ? result "|" value : result
	return result "|[0-" (value > 10 ? 9 : value - 1) "]"
}

# Sets limit to the fields of a Unix time in UTC.
function set_limit(time,    day, y, m) {
	day = int(time / 86400)
	for (y = 1971 + int(day / 365); days(y, 1, 1) > day; y--) {}
	for (m = 12; days(y, m, 1) > day; m--) {}
	limit["Y"] = y
	limit["y"] = y % 100
	limit["m"] = limit["b"] = m
	limit["d"] = day - days(y, m, 1) + 1
	limit["H"] = int(time % 86400 / 3600)
	limit["M"] = int(time % 3600 / 60)
	limit["S"] = time % 60
}

# An expression for the stamps in the layout that are before the cutoff: for each field, those in which it is lower,
# and the greater fields are equal.
function old_stamps(    letters, i, j, letter, stamp, values, result) {
	if (layout == "<e>") return cutoff < 1000000000 ? "" : "(" below(cutoff "") ")([0-9]{3}){0,3}"
	set_limit(cutoff + zone_low)
	if (limit["Y"] <= 2000 || (layout !~ /<[Yy]>/ && modified - cutoff > 300 * 86400)) return ""
	compact = layout ~ /<m><d>/
	letters = "YymbdHMS"
	for (i = 1; i <= length(letters); i++) {
		letter = substr(letters, i, 1)
		if (!index(layout, "<" letter ">") || (letter ~ /[HMS]/ && layout ~ /<p>/)) continue
		# With no year, an earlier month may be one of the next year.
		if (letter ~ /[mb]/ && layout !~ /<[Yy]>/ && modified + lead >= days(limit["Y"] + 1, 1, 1) * 86400) continue
		if (field_values(letter, "below") == "") continue
		stamp = quote(layout)
		gsub(/ +/, " +", stamp)
		for (j = 1; j <= length(letters); j++) {
			values = field_values(substr(letters, j, 1), j < i ? "equal" : j == i ? "below" : "any")
			stamp = replace(stamp, "<" substr(letters, j, 1) ">", "(" values ")")
		}
		result = result "|" stamp
	}
	while (result ~ /<[fp]>/) result = replace(replace(result, "<f>", "([.,][0-9]+)?"), "<p>", " ?[AP]M")
	return result == "" ? "" : "(" substr(result, 2) ")"
}

classify($0) < LOOSE && dated && layout != "" && before layout !~ /[^ -~]/ {
	start = heading(before)
	if (before ~ /^ ?[{]/ && start == "") next
	gsub(/ +/, " ", layout)
	key = start SUBSEP layout
	if (!(key in stamps)) {
		if (layouts++ >= 6) next
		starts[key] = start
		stamps[key] = old_stamps()
		ends[key] = layout == "<e>" ? "[^0-9]" : stamp_end
		if (before ~ /^ ?[{]/) ends[key] = (layout == "<e>" ? "[.,}\"]" : "\"") no_other_time
	}
	# Any word that followed this stamp without adding to it may follow another, such as the name of a host.
	if (layout == "<e>" || before ~ /^ ?[{]/ || !match(after, /^ [A-Za-z0-9][-A-Za-z0-9.]*[ :=[]/)) next
	word = quote(substr(after, 1, RLENGTH))
	if (word ~ /^ [0-9]+ $/ && layout ~ /<[Yy]>/) word = " [0-9]+ "
	if (!index(ends[key], "|" word) && length(ends[key]) < 600) ends[key] = ends[key] "|" word
}

END {
	for (key in stamps) if (stamps[key] != "") all = all "|" starts[key] stamps[key] "(" ends[key] ")"
	print substr(all, 2)
}
