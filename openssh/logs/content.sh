# Tells from its first bytes what a file holds, and how to get its text.

first_bytes() { od -A n -v -t x1 -N 512; }

# Sets bytes to the start of stdin, in hex, with a space after each byte. With $1, that command reads stdin first.
sniff() {
	bytes=
	# Each od has a spacing of its own.
	for byte in $(if [ $# = 0 ]; then first_bytes; else "$1" | first_bytes; fi); do bytes="$bytes$byte "; done
}

# Sets packer to the program that packed the bytes, or to nothing.
find_packer() {
	case $bytes in
	'1f 8b '* | '1f 9d '*) packer=gzip ;;
	'42 5a 68 3'?' 31 41 59 '* | '42 5a 68 3'?' 17 72 45 '*) packer=bzip2 ;;
	'fd 37 7a 58 5a 00 '* | '5d 00 00 '*) packer=xz ;;
	'28 b5 2f fd '* | '50 2a 4d 18 '*) packer=zstd ;;
	'04 22 4d 18 '* | '02 21 4c 18 '*) packer=lz4 ;;
	'4c 5a 49 50 01 '*) packer=lzip ;;
	'89 4c 5a 4f 00 '*) packer=lzop ;;
	*) packer= ;;
	esac
}

packer_by_name() {
	case $1 in
	*.gz) packer=gzip ;;
	*.bz2) packer=bzip2 ;;
	*.xz) packer=xz ;;
	*.zst) packer=zstd ;;
	*.br) packer=brotli ;;
	*) packer= ;;
	esac
}

# Sets unpack to the command that gives the text of file $1. BusyBox and toybox may have only a packer's other half.
choose_unpack() {
	sniff <"$1"
	find_packer
	[ "$packer" ] || [ -z "$bytes" ] || packer_by_name "$1"
	case $packer in
	'') unpack='cat' ;;
	gzip) has gzip && unpack='gzip -dc' || unpack='gunzip -c' ;;
	bzip2) has bzip2 && unpack='bzip2 -dc' || unpack='bzcat' ;;
	xz) has xz && unpack='xz -dc' || unpack='xzcat' ;;
	*) unpack="$packer -dc" ;;
	esac
}

unpacked() { $unpack || echo "${unpack%% *} failed with status $?" >&2; }

# Sets unpack for file $1, and bytes to the start of its text. Fails if no pattern could match what it holds.
open_file() {
	choose_unpack "$1"
	if [ "$packer" ]; then
		has "${unpack%% *}" || fail "it is compressed, and the host has no $packer to unpack it"
		sniff unpacked <"$1" 2>/dev/null
		find_packer
		[ -z "$packer" ] || fail "it is compressed twice, the first time by $packer"
	fi
	case $bytes in
	'ff fe 00 00 '* | '00 00 fe ff '* | ?[!0]' 00 00 00 '??' 00 00 00 '[2-7]?' 00 00 00 '*)
		fail 'it is UTF-32; iconv -f UTF-32 reads it'
		;;
	'ff fe '* | 'fe ff '*) fail 'it is UTF-16; iconv -f UTF-16 reads it' ;;
	[2-7]?' 00 '[2-7]?' 00 '??' 00 '*) fail 'it is UTF-16; iconv -f UTF-16LE reads it' ;;
	'00 '[2-7]?' 00 '[2-7]?' 00 '*) fail 'it is UTF-16; iconv -f UTF-16BE reads it' ;;
	'50 4b 03 04 '* | '37 7a bc af '* | '52 61 72 21 1a '*) fail 'it is a zip, 7z or rar archive; unpack it first' ;;
	'4c 50 4b 53 48 48 52 48 '*) fail 'it is a binary journal; name a unit, or use journalctl --file' ;;
	esac
}

# Succeeds if the bytes are no text. A log may use three kinds of control character, and have five runs of NULs.
is_binary() {
	controls='' runs=0 previous=''
	for byte in $bytes; do
		case $byte in
		00) [ "$previous" = 00 ] || runs=$((runs + 1)) ;;
		0[1-6ef] | 1[!b]) case $controls in *"$byte "*) ;; *) controls="$controls$byte " ;; esac ;;
		esac
		previous=$byte
	done
	[ "$runs" -gt 5 ] || [ ${#controls} -gt 9 ]
}
