#!/bin/sh
# The container's entry. The Supervisor gives an add-on a /data that only root can write, so root makes a folder in it.
set -eu
export XDG_DATA_HOME=/data
if [ "$(id -u)" = 0 ]; then
    install --directory --owner=10400 --group=10400 --mode=700 /data/spikewake ||
        echo "Warning: the page has nowhere to save its words" >&2
    exec setpriv --reuid=10400 --regid=10400 --clear-groups --no-new-privs sh "$0" "$@"
fi
exec /opt/spikewake/bin/python /opt/spikewake/start.py "$@"
