# Prints "blocks file pid name" for each of the given descriptors in /proc.
for open; do
	pid=${open#/proc/}
	name=$(readlink "$open") && printf '%s %s %s\n' "$(stat -L -c '%b %d:%i' "$open")" "${pid%%/*}" "$name"
done
