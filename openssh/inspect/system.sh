system() {
	echo "hostname=$(uname -n)"
	echo "kernel=$(uname -sr)"
	echo "now=$(date +%s)"
	if [ -r /proc/loadavg ]; then
		read -r line </proc/loadavg && echo "load=$line"
		read -r line _ </proc/uptime && echo "uptime=$line"
		echo "cores=$(grep -c '^cpu[0-9]' /proc/stat)"
	else
		line=$(uptime) && echo "load=${line##*:}"
		echo "cores=$(getconf _NPROCESSORS_ONLN 2>/dev/null || sysctl -n hw.ncpu)"
	fi
	grep -h '^PRETTY_NAME=' /etc/os-release /usr/lib/os-release 2>/dev/null
	return 0
}

memory() { need_proc meminfo && cat /proc/meminfo; }
