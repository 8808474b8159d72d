# Prints the command line of the server that this login came through.
ssh_server() {
	pid=$$ server=
	while [ "$pid" -gt 0 ] && read -r stat <"/proc/$pid/stat"; do
		case $stat in *'(sshd'*') '* | *'(dropbear) '*) server=$pid ;; esac
		stat=${stat##*\) ? }
		pid=${stat%% *}
	done 2>/dev/null
	[ -z "$server" ] || tr '\000' ' ' <"/proc/$server/cmdline"
}

# dropbear has no settings but its arguments. sshd is asked about the file that it was started with.
ssh_settings() {
	server=$(ssh_server)
	case ${server%% *} in *dropbear)
		echo "dropbear ${server#* }"
		return
		;;
	esac
	# The sshd on PATH may be another build than the one that runs, with other defaults and another file.
	sshd=${server#sshd: }
	sshd=${sshd%% *}
	case $sshd in /*/sshd) [ -x "$sshd" ] ;; *) false ;; esac || { need sshd && sshd=sshd; }
	set --
	case $server in *' -f /'*)
		server=${server#* -f }
		set -- -f "${server%% *}"
		;;
	esac
	# -G, from OpenSSH 9.3, needs no host keys and so no root.
	"$sshd" -G "$@" 2>/dev/null || "$sshd" -T "$@"
}
