# df fails if any one of its arguments does, so its rows are what counts.
free_space() {
	need df
	df -Pk "$@"
	echo inodes
	df -Pi "$@" 2>/dev/null
	return 0
}

# Starts the section "disks" for local file systems, and "disksN" for each that a server or a daemon stands
# behind, since df never returns from a dead one. "mounts" says which is which: section, type, state, device, place.
start_disks() {
	if [ ! -r /proc/self/mounts ]; then
		section mounts true
		section disks free_space
		return
	fi
	set --
	table='' served=0
	while read -r device place type options _; do
		case $type:$place in
		rootfs:*) continue ;;
		*:/) ;;
		proc:* | sysfs:* | devtmpfs:* | devpts:* | cgroup*:* | autofs:* | nsfs:* | mqueue:* | hugetlbfs:* | bpf:* | \
			binfmt_misc:* | rpc_pipefs:* | ramfs:* | overlay:* | squashfs:* | erofs:* | iso9660:* | udf:* | \
			fuse.snapfuse:* | fuse.lxcfs:* | fuse.portal:* | fuse.gvfsd-fuse:* | *:/proc/* | *:/sys/* | \
			tmpfs:/run/credentials/* | tmpfs:/var/lib/*) continue ;;
		esac
		path=$place
		case $place in *\\*) path=$(printf '%b' "$(printf '%s' "$place" | sed 's/\\/\\0/g')") ;; esac
		case $type in
		nfs* | cifs | smb* | ceph | 9p | afs | lustre | gpfs | virtiofs | fuse*)
			served=$((served + 1)) owner=disks$served
			[ "$served" -gt 32 ] || section "$owner" free_space "$path"
			;;
		*)
			owner=disks
			set -- "$@" "$path"
			;;
		esac
		case $options in ro,*errors=remount-ro*) state=read-only ;; *) state=- ;; esac
		table="$table$owner $type $state $device $place
"
	done </proc/self/mounts
	section mounts printf '%s' "$table"
	section disks free_space "$@"
}
