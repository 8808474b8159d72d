# Counts from the package lists that the host already has. Nothing is fetched, and no cache is rebuilt on disk.
count_apt() { awk '$1 == "Inst" && $3 ~ /^\[/ { all++; if (/[Ss]ecurity/) security++ } END { print "all=" all + 0; print "security=" security + 0 }'; }

# A long name has a line to itself, and the rest of its row is indented.
count_dnf() { awk '/^Obsoleting/ { done = 1 } !done && /^[^ ]+\.[A-Za-z0-9_]+( |$)/ && (NF == 1 || NF == 3) { all++ } END { print "all=" all + 0 }'; }
check_update() { "$1" --quiet --cacheonly check-update || [ $? = 100 ]; }

count_apk() { awk '/^WARNING/ { print >"/dev/stderr"; failed = 1 } $2 == "<" { all++ } END { print "all=" all + 0; exit failed }'; }
list_apk() { apk --no-network version -l '<' 2>&1; }

updates() {
	if has apt-get; then
		echo manager=apt
		set -- /var/lib/apt/lists/*_Packages*
		[ -e "$1" ] || fail 'apt has no package lists; apt-get update fetches them'
		[ -z "$(find /var/lib/apt/lists -prune -mtime +7)" ] || echo stale=yes
		filtered count_apt apt-get --simulate -o Debug::NoLocking=1 -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Dir::Log::Planner= dist-upgrade
	elif has dnf || has yum; then
		has dnf && manager=dnf || manager=yum
		echo "manager=$manager"
		filtered count_dnf check_update "$manager"
	elif has apk; then
		echo manager=apk
		filtered count_apk list_apk
	else
		absent 'the host has none of apt, dnf, yum and apk'
	fi
}

reboot_required() {
	if [ -e /var/run/reboot-required ]; then
		echo yes
	elif has needs-restarting; then
		# It ends with 1 for a failure too.
		said=$(needs-restarting -r 2>&1) && echo no && return
		case $said in *'Reboot is required'*) echo yes ;; *) fail "$said" ;; esac
	elif [ -e /etc/kernel/postinst.d/unattended-upgrades ] || [ -e /etc/kernel/postinst.d/update-notifier ]; then
		# Without one of these hooks, a new kernel leaves no such file.
		echo no
	else
		fail 'the host has no way to tell'
	fi
}
