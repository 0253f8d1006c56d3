#!/usr/bin/env bash
# One boot of the container that scripts/systemd makes. It runs in there, as root.
set -euo pipefail
[ "$(systemd-detect-virt)" = systemd-nspawn ] || { echo "Run scripts/systemd." >&2; exit 2; }
cd /
trap '[ $? = 0 ] || journalctl --boot --no-pager --lines 60 --unit "lapel*"' EXIT

passphrase="tulip anchor marble seventeen"
spoken=/checkout/tests/support/spoken

hub() { sudo --user pi lapel "$@"; }
typing() { sudo --user pi LAPEL_PASSPHRASE="$passphrase" lapel "$@"; }
cloud() { sudo --user cloud lapel cloud "$@" --data /srv/lapel; }
field() { python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }
ask() { curl --silent --insecure --max-time 20 --header "Authorization: Bearer $(cat "/root/$1")" "${@:2}"; }
hub_get() { ask hub "https://localhost:8700/api/v1/$1" "${@:2}"; }
hub_answers() { [ "$(hub_get memories --output /dev/null --write-out '%{http_code}')" = "$1" ]; }
hub_has() { hub_get 'memories?kind=episodic' | grep --ignore-case "$1"; }
cloud_has() { ask cloud http://127.0.0.1:8600/api/v1/memories | grep --ignore-case "$1"; }
healthy() { curl --silent --fail "http://127.0.0.1:$1/healthz"; }
holds_a_file() { find "$1" -type f -size +0 ! -name '.*' | grep .; }
property() { systemctl show --value --property "$2" "$1"; }

# Passes once the command does, within three minutes.
expect() {
    local deadline=$((SECONDS + 180))
    until "${@:2}" >/dev/null; do
        [ $SECONDS -lt $deadline ] || { echo "FAILED: $1"; exit 1; }
        sleep 2
    done
    echo "ok: $1"
}

push_speech() {
    /opt/lapel/bin/python -c 'import sys; from faster_whisper import decode_audio
sys.stdout.buffer.write((decode_audio(sys.argv[1]) * 32767).astype("<i2"))' "$spoken/$1.opus" |
        hub_get "audio?sample_rate=16000" --fail --output /dev/null --data-binary @-
}

# In a container, systemd passes over what it cannot apply.
is_confined() {
    local process
    process="/proc/$(property "$1" MainPID)"
    grep '^NoNewPrivs:.1' "$process/status" && grep '^CapBnd:.0*$' "$process/status" &&
        grep '^Seccomp:.2' "$process/status" && grep ' / ro,' "$process/mountinfo"
}

restart_cleanly() {
    systemctl stop "$@"
    for unit; do expect "$unit stops cleanly" test "$(property "$unit" Result)" = success; done
    systemctl start "$@"
}

make_hub() {
    useradd --create-home pi
    sudo --user pi mkdir -p /home/pi/.cache/lapel/models
    ln --symbolic /models/{hub,converted} /home/pi/.cache/lapel/models
    install --directory --owner pi /mnt/usb/lapel
    typing init --passphrase --json >/dev/null
    typing config set backup.to /mnt/usb/lapel >/dev/null
    typing token >/root/hub
    SUDO_USER=pi lapel service install -- --lan
}

make_cloud() {
    useradd --system cloud
    install --directory --owner cloud --group cloud /srv/lapel /mnt/backups /var/cache/lapel-cloud
    ln --symbolic /models/hub /var/cache/lapel-cloud
    cloud add-account ana --json | field token >/root/cloud
    cloud recovery-key >/dev/null
    lapel cloud service install --data /srv/lapel --user cloud -- --backup-to /mnt/backups
}

store_passphrase() {
    (umask 077 && mkdir -p /etc/lapel)
    echo "$passphrase" | systemd-creds encrypt --name LAPEL_PASSPHRASE - /etc/lapel/hub.cred
    SUDO_USER=pi lapel service install --credential LAPEL_PASSPHRASE=/etc/lapel/hub.cred -- --lan
}

split_cloud() {
    local logins=/var/lib/mosquitto/dynamic-security.json
    sudo --user mosquitto mosquitto_ctrl dynsec init $logins admin secret >/dev/null
    sed -e "s|^plugin .*|plugin $(find /usr/lib -name mosquitto_dynamic_security.so)|" \
        -e "s|^plugin_opt_config_file .*|plugin_opt_config_file $logins|" \
        -e 's|^listener .*|listener 1884|' /checkout/cloud/mosquitto.conf >/etc/mosquitto/mosquitto.conf
    systemctl enable --quiet mosquitto
    echo mqtt://admin:secret@127.0.0.1:1884 >/etc/lapel/broker
    local both=(--data /srv/lapel --user cloud --credential LAPEL_CLOUD_BROKER=/etc/lapel/broker)
    lapel cloud service install "${both[@]}" -- --no-worker
    lapel cloud service install "${both[@]}" --worker -- --port 8601
    systemctl enable --quiet lapel-worker
}

first() {
    systemctl disable --quiet --now mosquitto
    make_hub
    make_cloud
    systemctl enable --quiet --now lapel lapel-cloud
    expect "the cloud starts" healthy 8600
    expect "the hub starts locked" hub_answers 503
    expect "the hub is confined" is_confined lapel
    expect "the cloud is confined" is_confined lapel-cloud
    typing unlock
    expect "lapel unlock reaches the service" hub_answers 200
    expect "the unlock is in the kernel's keyring" test ! -e "/dev/shm/lapel-$(id -u pi)"
    hub pair http://127.0.0.1:8600 "$(cloud invite ana --json | field code)" >/dev/null
    expect "the hub backs up" holds_a_file /mnt/usb/lapel
    expect "the cloud backs up" holds_a_file /mnt/backups

    restart_cleanly lapel lapel-cloud
    expect "the hub is still unlocked after a restart" hub_answers 200
    expect "the cloud is back after a restart" healthy 8600
    systemctl kill --signal KILL lapel lapel-cloud
    expect "the hub is back after a kill" hub_answers 200
    expect "the cloud is back after a kill" healthy 8600

    push_speech passport
    echo "Ending every process at once, with that speech in the spool."
    systemctl poweroff --force --force
}

locked() {
    expect "the cloud starts at boot" healthy 8600
    expect "the hub boots locked" hub_answers 503
    push_speech sister
    hub_get frames --fail --output /dev/null \
        --data-binary @/checkout/simulators/lapel_sim/scenarios/day/hallway-1.jpg
    restart_cleanly lapel
    expect "the hub is still locked after a restart" hub_answers 503
    typing unlock
    expect "speech from before the cut is heard" hub_has passport
    expect "speech that came while locked is heard" hub_has chicago
    expect "a frame that came while locked is seen" hub_has sighting
    expect "the hub syncs by itself" cloud_has chicago
    hub lock
    expect "lapel lock reaches the service" hub_answers 503
    store_passphrase
    split_cloud
}

unattended() {
    expect "a credential opens the hub at boot" hub_answers 200
    expect "the cloud starts on Mosquitto" healthy 8600
    expect "the worker starts" healthy 8601
    expect "the worker is confined" is_confined lapel-worker
    restart_cleanly lapel-worker
    expect "the worker is back after a restart" healthy 8601
    typing remember "The bicycle pump is in the shed."
    typing sync
    expect "the worker takes a batch" cloud_has bicycle
    for unit in lapel lapel-cloud lapel-worker; do
        expect "$unit never failed in this boot" test "$(property $unit NRestarts)" = 0
    done
}

echo "== The $1 boot, under $(systemctl --version | head -1)"
"$1"
journalctl --boot --no-pager --output cat --unit 'lapel*'
