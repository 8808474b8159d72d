# The arguments are the parts to read.
for part; do
	case $part in
	system) section system system ;;
	disk) start_disks ;;
	mem) section memory memory ;;
	net)
		section listeners listeners
		section interfaces interfaces
		;;
	ssh) section ssh ssh_settings ;;
	services) section units units ;;
	docker)
		section containers containers
		section storage engine system df
		;;
	firewall)
		section ufw ufw_status
		section iptables iptables_rules
		section nftables nft_rules
		;;
	updates)
		section updates updates
		section reboot reboot_required
		;;
	esac
done
