# Prints du's row for the file $1 as one line, with "?" for each newline in its name.
row=$(du -k "$1") || exit
printf '%s' "$row" | tr '\n' '?'
echo
