# shellcheck shell=bash
# Makes hosts h1, h2 ... in the guest, for `ibscope measure`. Source it there: . lab/hosts.sh
#
# Each has a Soft-RoCE device on one bridge, and an sshd of its own that sees only that device.
# They share one network namespace, since Linux 6.1's rxe works in no other.
[[ ${IBSCOPE_GUEST:-} == 1 ]] || { echo "this is for the guest of lab/guest.sh" >&2; exit 1; }

# QEMU runs one processor at a time. While perftest polls on one, netem's timers on the others wait,
# and rates scatter by a factor of four.
echo 0 | tee /sys/devices/system/cpu/cpu[1-9]/online >/dev/null

modprobe -a veth bridge sch_netem
mkdir -p /run/sshd /run/hosts
# Whatever keys and settings the real machine has stay out of sight.
mkdir -p /root/.ssh
[[ ! -e /root/.bashrc ]] || mount --bind /dev/null /root/.bashrc
mount -t tmpfs -o mode=700 keys /root/.ssh
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
ssh-keygen -q -t ed25519 -N '' -f /run/hosts/key
echo "* $(</run/hosts/key.pub)" >/root/.ssh/known_hosts
# The default exchange takes seconds on an emulated processor.
echo 'KexAlgorithms curve25519-sha256' >/root/.ssh/config
echo '127.0.0.1 localhost' >/run/hosts/names
mount --bind /run/hosts/names /etc/hosts
# Packets between two of the guest's own addresses must cross the bridge.
for setting in accept_local=1 arp_ignore=1 rp_filter=0; do
    echo "${setting#*=}" | tee /proc/sys/net/ipv4/conf/{all,default}/"${setting%=*}" >/dev/null
done
ip link add switch up type bridge

# add_host NUMBER [FOLDER]: programs in FOLDER go before the others on that host.
add_host() {
    local n=$1
    ip -batch - <<END
link add net$n up type veth peer name port$n
link set port$n up master switch
address add 198.51.100.$n/24 dev net$n
address add 127.0.1.$n/32 dev lo
END
    rdma link add "rxe$n" type rxe netdev "net$n"
    echo "127.0.1.$n h$n" >>/run/hosts/names
    cat >"/run/hosts/h$n.conf" <<END
ListenAddress 127.0.1.$n
HostKey /run/hosts/key
PidFile /run/hosts/h$n.pid
AuthorizedKeysFile /root/.ssh/id_ed25519.pub
StrictModes no
SetEnv PATH=${2:+$2:}/usr/sbin:/usr/bin
END
    unshare --mount --uts sh -ec "
        echo h$n >/proc/sys/kernel/hostname
        device=\$(realpath /sys/class/infiniband/rxe$n)
        mount -t tmpfs devices /sys/class/infiniband
        ln -s \$device /sys/class/infiniband/
        exec /usr/sbin/sshd -f /run/hosts/h$n.conf"
}

# send_at NUMBER RATE, such as 8mbit
send_at() {
    tc qdisc replace dev "net$1" root netem rate "$2" limit 10000
}
