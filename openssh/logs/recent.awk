# Reads what grep -n found in the file $LOG after its first "skipped" lines, and prints all but the old and the late lines,
# with ? in front of those that may be either. The file is read a second time only for lines with no stamp.
#
# With only_last, it is given at most so many lines from the end. If those are too few to fill "most", it prints
# nothing and exits with 3. With stop_early, it stops after "most". A last line "!" reports clock_is_behind.
BEGIN {
	# How many lines are searched for a stamp, above and below a line that has none.
	reach = 1000
	reader = unpack " <\"$LOG\""
	if (skipped > 0) reader = "tail -n +" (skipped + 1) " <\"$LOG\""
	reader = "exec 2>/dev/null; " reader " | tr -s '\\000' '\\377'"
	# An entry is a line with a stamp, and those with none that follow it. The reader has passed "passed" lines.
	entry = skipped > 0 ? OLD : DOUBTFUL
}

# Moves the reader to line "number". Sets entry, and loose to the entry's first line that may have been written later.
function read_up_to(number,    line, held, count, kind) {
	if (number - passed > reach) {
		for (count = number - passed - reach; count > 0; count--) reader | getline line
		passed = number - reach
		entry = DOUBTFUL
		loose = 0
	} else if (entry_end) {
		entry = next_entry
		loose = 0
	}
	entry_end = 0
	for (count = 0; passed < number; passed++) {
		if ((reader | getline held[++count]) <= 0) held[count] = "{\"the file has changed\"}"
	}
	for (line = 0; count > 0; count--) {
		kind = classify(held[count])
		if (kind < LOOSE) {
			entry = kind
			loose = 0
			break
		}
		if (kind == LOOSE) line = number
		number--
	}
	if (!loose) loose = line
}

# Moves the reader to the next line with a stamp, and sets entry_end to its number and next_entry to its kind.
function read_to_next_entry(    line, limit) {
	for (limit = passed + reach; passed < limit && (reader | getline line) > 0;) {
		passed++
		next_entry = classify(line)
		if (next_entry < LOOSE) return entry_end = passed
	}
	next_entry = DOUBTFUL
	entry_end = passed + 1
}

# A line with no stamp is as old as its entry. But a crash or a stray print can come long after the line above, so
# from a loose line on, an old entry is old for sure only if the next one is too.
function inherit(number) {
	if (number >= entry_end) read_up_to(number)
	if (entry != OLD || !loose || number < loose) return entry
	if (!entry_end) read_to_next_entry()
	return next_entry == OLD ? OLD : DOUBTFUL
}

match($0, /^[0-9]+[-:]/) {
	number = substr($0, 1, RLENGTH - 1) + 0
	text = substr($0, RLENGTH, width)
	kind = classify(substr($0, RLENGTH + 1))
	if (kind >= LOOSE) kind = inherit(number)
	if (kind <= OLD) next
	text = sprintf("%s%.0f", kind == DOUBTFUL ? "?" : "", number + skipped) text
	if (only_last) output[kept + 0] = text
	else print text
	if (++kept >= most + 0 && stop_early) exit
}

END {
	if (only_last && NR >= only_last + 0 && kept < most + 0) exit 3
	for (i = 0; only_last && i < kept; i++) print output[i]
	if (!kept && clock_is_behind) print "!"
}
