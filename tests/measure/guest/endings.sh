# shellcheck shell=bash disable=SC2154
# Runs in the guest. $ibscope is the program.
. lab/hosts.sh
for n in 1 2; do
    add_host "$n"
    send_at "$n" 8mbit
done
# Job control, so that a background command takes SIGINT.
set -m

running() { pgrep -c '^ib_write_' || true; }

# ending NAME COMMAND...: the command strikes while both ends of the first test run.
ending() {
    echo "=== $1"
    shift
    "$ibscope" measure h1 h2 --apply --duration 2 --timeout 12 >/dev/null 2>&1 &
    measure=$!
    local ran
    while ran=$(running) && ((ran < 2)) && kill -0 $measure; do sleep 0.1; done
    "$@"
    # A command's limit is 14 s, and it is killed 2 s later.
    local limit=$((SECONDS + 17))
    while (($(running) > 0 && SECONDS < limit)); do sleep 0.5; done
    echo "$ran ran, $(running) left"
    kill -KILL $measure 2>/dev/null || true
    pkill -KILL -x ssh || true
}
to_the_end() { wait $measure || true; }
signal() { kill "-$1" $measure; }
lose_connections() { pkill -KILL -x ssh && to_the_end; }
# No news reaches the hosts, and perftest would never end by itself.
freeze() { signal STOP && pkill -STOP '^(ssh|ib_write_.*)$'; }

ending end to_the_end
ending ctrl-c signal INT
ending kill signal KILL
ending lost lose_connections
ending frozen freeze
