# shellcheck shell=bash disable=SC2154
# Runs in the guest. $ibscope is the program.
. lab/hosts.sh
cd /tmp || exit

echo '=== local'
"$ibscope" measure localhost localhost --apply --duration 2 -o run.json --json || (($? == 1))
echo '=== checked'
"$ibscope" check run.json --json || (($? == 1))

# h5 lacks perftest, h6 has another version, and h7 has no sshd.
mkdir -p /run/broken /run/old
printf '#!/bin/sh\nexit 127\n' >/run/broken/ib_write_bw
printf '#!/bin/sh\necho Version: 1.0\n' >/run/old/ib_write_bw
chmod +x /run/{broken,old}/ib_write_bw
for n in 1 2 3 4; do
    add_host "$n"
    # Rates that the emulated processor can hold steadily.
    send_at "$n" 8mbit
done
add_host 5 /run/broken
add_host 6 /run/old
echo '127.0.1.7 h7' >>/run/hosts/names
send_at 3 2mbit
echo '=== fleet'
# Packets wait in netem for longer than perftest's usual timeout, after which they are sent again.
"$ibscope" measure 'h[1-7]' --apply --duration 4 --size 16384 --tolerance 40 --timeout 60 --json \
    -- --qp-timeout=22 || (($? == 1))
