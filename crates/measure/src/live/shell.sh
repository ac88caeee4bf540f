# shellcheck shell=sh
# What each host's shell is given first. It runs one command at a time, in the background, so that
# it sees its input end, and then ends the command. $mark starts the lines that are its own.
# shellcheck disable=SC2154
export LC_ALL=C
job=
stop() { [ -z "$job" ] || kill "$job" 2>/dev/null; }
trap stop EXIT
trap exit HUP INT TERM PIPE
start() {
    (
        trap 'kill "$!"' HUP TERM
        "$@" </dev/null 2>&1 &
        wait "$!"
        status=$?
        wait
        printf '\n%s ended %s\n' "$mark" $status
    ) 2>/dev/null &
    job=$!
}
# in_use PORT STATE, both as /proc/net/tcp writes them
in_use() { grep -qs "^ *[0-9]*: [0-9A-F]*:$1 [0-9A-F:]* $2" /proc/net/tcp /proc/net/tcp6; }
# serve PORT COMMAND...
serve() {
    port=$1
    shift
    if in_use "$port" ''; then
        echo "$mark taken"
        return
    fi
    start "$@"
    while kill -0 "$job" 2>/dev/null; do
        if in_use "$port" 0A; then
            printf '\n%s listening\n' "$mark"
            return
        fi
        sleep 0.1
    done
}
printf '\n%s ready\n' "$mark"
