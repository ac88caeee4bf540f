# shellcheck shell=sh
# What `measure` reads on each host. It changes nothing. $1 is the name or the path of ibscope.
part() { printf '\n=== ibscope %s\n' "$1"; }
list() { grep -asHZ . "$@" | tr '\0' '\t'; }
links() { for link; do [ -L "$link" ] && printf '%s\t-> %s\n' "$link" "$(readlink "$link")"; done; }
PATH=$PATH:/usr/sbin:/sbin
rdma=/sys/class/infiniband
part perftest
ib_write_bw --version 2>&1
ib_write_bw --help 2>&1 | grep -e --use_
part address
echo "${SSH_CONNECTION:-}"
part files
list /proc/sys/kernel/hostname /proc/sys/kernel/random/boot_id /sys/module/nv*peer*mem/initstate \
    $rdma/*/ports/*/gids/[0-9] $rdma/*/ports/*/gids/[0-9][0-9] $rdma/*/ports/*/gid_attrs/types/[0-9] \
    $rdma/*/ports/*/gid_attrs/types/[0-9][0-9] | grep -v '0000:0000:0000:0000$'
part snapshot
"$1" snapshot 2>/dev/null && exit
part lspci
lspci -nnvvv 2>/dev/null
part devices
ibv_devinfo -v 2>/dev/null | grep -v 'GID\['
part files
for name in node_guid sys_image_guid node_desc hca_type board_id fw_ver parent; do
    set -- "$@" $rdma/*/"$name"
done
for name in state phys_state link_layer rate lid sm_lid gid_attrs/ndevs/0; do
    set -- "$@" $rdma/*/ports/*/"$name"
done
for name in class vendor device numa_node local_cpulist iommu_group/type; do
    set -- "$@" /sys/bus/pci/devices/*/"$name"
done
shift
list "$@" $rdma/*/ports/*/*counters*/* /sys/bus/pci/devices/*/*_link_* /sys/class/net/*/mtu \
    /sys/class/net/*/speed /sys/class/dmi/id/bios_* /sys/class/dmi/id/*_vendor \
    /sys/class/dmi/id/*_name /sys/devices/system/node/node*/cpulist \
    /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor /proc/sys/kernel/osrelease /proc/cmdline \
    /sys/devices/system/cpu/cpu0/cpufreq/scaling_driver /proc/self/status /proc/self/limits
links $rdma/*/device
