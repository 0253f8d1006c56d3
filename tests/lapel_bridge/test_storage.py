"""The ring protocol, the pendant's clock, and the times that they give together."""

import json
import math
import struct
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lapel_bridge import ring
from lapel_bridge.clock import AwayPeriod, ClockLog, ClockProbe, ClockReading, time_setting
from lapel_bridge.recorded import RecordedAudio, Undated

T0 = 1_740_819_600
LIKELY = range(T0, T0 + 60)
BLOCK = bytes.fromhex("0c bb05" + "fffe" * 5).ljust(440, b"\0")  # 100 ms of silence in Opus


def fed(exchange, *notifications):
    for each in notifications:
        exchange.feed(bytes.fromhex(each) if isinstance(each, str) else each)
    return exchange


def read_of(records, room=244):
    data = b"".join(struct.pack(">I", each.stamp) + each.block for each in records)
    return [
        struct.pack(">BQI", 5, 7, len(records)),
        *(b"\x03" + data[at : at + room] for at in range(0, len(data), room)),
        struct.pack(">BBQ", 4, 0, 7 + len(records)),
    ]


def numbered(count):
    return [ring.RingRecord(T0 + n // 3, bytes([0x80 + n]) * 440) for n in range(count)]


def test_command_bytes():
    assert ring.InfoRequest().command.hex() == "10"
    assert ring.Transfer(0x0102, 3).command.hex() == "11" + "0000000000000102" + "00000003"
    assert ring.AdvanceCommand(0x0105).command.hex() == "12" + "0000000000000105"
    assert time_setting(T0 + 0.25) == (bytes.fromhex("90ccc267"), ClockReading(T0, T0 + 0.25))


def test_info_bytes():
    info = "02 0000000000000102 0000000000000105 00010000 0000000000000009 01bc"
    assert fed(ring.InfoRequest(), "0100", info).info == ring.RingInfo(range(258, 261), 9, 444)
    not_ready = fed(ring.InfoRequest(), "0109")
    assert (not_ready.done, not_ready.info) == (True, None)


def test_transfer_bytes():
    transfer = fed(
        ring.Transfer(258, 1),
        "03 ffff",  # of an earlier read
        "05 0000000000000102 00000001",
        "03 67c2",
        "03 cc90 02aabb 00 01cc" + "00" * 434,
        "04 00 0000000000000103",
    )
    ((record,),) = transfer.intact().runs
    assert (transfer.done, record.stamp, record.frames()) == (True, T0, [b"\xaa\xbb", b"\xcc"])
    refused = fed(ring.Transfer(258, 1), "010a")
    assert (refused.done, refused.intact()) == (True, ring.Intact([[]], 0))


@pytest.mark.parametrize(("length", "frames"), [(116, 3), (117, 2), (160, 2)])
def test_the_stale_tail_of_a_block_is_not_read(length, frames):
    block = (b"\xa0" + b"a" * 160) * 2 + bytes([length]) + b"\x01" * 117
    assert len(ring.RingRecord(T0, block).frames()) == frames


@pytest.mark.parametrize("likely", [LIKELY, range(0)])
def test_a_read_that_breaks_off_gives_what_is_whole(likely):
    records = numbered(6)
    transfer = fed(ring.Transfer(7, 6, likely), *read_of(records)[:7])
    assert transfer.intact() == transfer.numbered() == ring.Intact([records[:3]], 3)


def test_a_read_with_a_hole_gives_what_came_before_and_after_it():
    records = numbered(6)
    packets = read_of(records)
    del packets[7]
    transfer = fed(ring.Transfer(7, 6, LIKELY), *packets)
    assert transfer.intact() == ring.Intact([records[:3], records[4:]], 6)
    assert transfer.numbered() == ring.Intact([records[:3]], 3)


def test_a_read_whose_begin_was_lost_is_kept():
    records = numbered(6)
    _, *packets = read_of(records)
    transfer = fed(ring.Transfer(7, 6, LIKELY), *packets)
    assert transfer.done and transfer.intact() == ring.Intact([records], 6)
    assert not transfer.numbered().count, "firmware that can be asked again is asked again"
    del packets[6]
    transfer = fed(ring.Transfer(7, 6, LIKELY), *packets)
    assert transfer.intact() == ring.Intact([records[:3], records[4:]], 6)


@pytest.mark.parametrize("begin", [[], ["05 0000000000000003 00000006"]])
def test_the_end_of_an_earlier_read_is_not_taken_for_this_one(begin):
    records = numbered(6)
    transfer = fed(ring.Transfer(7, 6, LIKELY), *begin, *read_of(records[:2])[2:])
    assert fed(transfer, *read_of(records)).intact() == ring.Intact([records], 6)


def test_a_jump_of_the_clock_is_no_damage():
    records = [ring.RingRecord(stamp, BLOCK) for stamp in (T0, T0 - 600, 5, T0)]
    assert fed(ring.Transfer(7, 4, LIKELY), *read_of(records)).numbered().runs == [records]
    assert fed(ring.Transfer(7, 4, LIKELY), *read_of(records[:2])[:-1]).intact().count == 2


@given(
    st.sampled_from([96, 181, 243, 444, 494]),
    st.sampled_from(["lose", "repeat", "cut"]),
    st.integers(0, 100),
    st.integers(1, 100),
)
@settings(max_examples=400)
def test_a_faulty_packet_costs_only_its_records_and_splices_none(room, fault, place, length):
    records = numbered(9)
    packets = read_of(records, room)
    at = 1 + place % (len(packets) - 2)
    packets[at : at + 1] = {"lose": [], "repeat": [packets[at]] * 2, "cut": [packets[at][:length]]}[
        fault
    ]
    transfer = fed(ring.Transfer(7, 9, LIKELY), *packets)
    kept = {record for run in transfer.intact().runs for record in run}
    touched = records[max((at - 1) * room - 4, 0) // 444 : at * room // 444 + 1]
    assert set(records) - set(touched) <= kept <= set(records)
    (sure,) = transfer.numbered().runs
    assert sure == records[: len(sure)]


@given(st.lists(st.tuples(st.integers(0, 6), st.binary(max_size=500))))
def test_random_bytes_never_raise_or_pile_up(packets):
    packets = [bytes([kind]) + data for kind, data in packets]
    fed(ring.InfoRequest(), b"", *packets)
    fed(ring.AdvanceCommand(1), b"", *packets)
    transfer = fed(ring.Transfer(7, 2), read_of([])[0], b"", *packets, *[b"\x03" * 500] * 20)
    assert transfer.done
    assert transfer.numbered().count <= transfer.intact().count <= 2


@given(st.lists(st.tuples(st.integers(0, 2**32 - 1) | st.just(T0), st.binary(max_size=440))))
@settings(max_examples=50)
def test_random_records_never_raise_or_lie_in_the_future(records):
    audio = RecordedAudio(
        AwayPeriod(1, 0, T0 + 10, ClockReading(T0, T0), ClockReading(T0 + 10, T0 + 10))
    )
    for each in (heard := audio.feed([ring.RingRecord(*record) for record in records])):
        assert each.at.timestamp() < T0 + 15 + sum(audio.seconds for audio in heard)


@given(st.floats(-100, 100), st.floats(0.01, 0.04))
def test_reading_the_clock_until_it_ticks_gives_the_fraction(ahead, delay):
    probe, now = ClockProbe(), float(T0)
    while not probe.done:
        probe.feed(struct.pack("<I", int(now + delay / 2 + ahead)), now, now + delay)
        now += delay + 0.05
    assert now < T0 + 1.3
    assert probe.reading.ahead == pytest.approx(ahead, abs=0.1)


@pytest.mark.parametrize("value", [bytes(4), b"", b"\x01"])
def test_a_clock_that_is_not_running_has_no_reading(value):
    probe = ClockProbe()
    probe.feed(value, T0, T0)
    assert (probe.done, probe.reading) == (True, None)


def away(drift, stretches, sampling=0.0):
    """A spell with stretches of (start, seconds), its records, and when each truly began."""
    period = 0.1 * (1 + sampling)
    truth = [T0 + start + n * period for start, s in stretches for n in range(round(s * 10))]
    shown = [T0 + (at + period - T0) * (1 + drift) for at in (*truth, truth[-1] + 60)]
    back = ClockReading(shown[-1], truth[-1] + 60 + period)
    period = AwayPeriod(len(truth), T0, back.hub, ClockReading(T0, T0), back)
    return period, [ring.RingRecord(int(each), BLOCK) for each in shown[:-1]], truth


def timed(period, records, batch=128):
    audio = RecordedAudio(period)
    return [a for at in range(0, len(records), batch) for a in audio.feed(records[at : at + batch])]


def starts(heard):
    return [audio.at.timestamp() for audio in heard]


@given(st.floats(-0.005, 0.005), st.floats(0, 1), st.floats(0, 43_200), st.integers(1, 40))
@settings(max_examples=20)
def test_stored_audio_gets_its_true_times_and_the_same_again(drift, phase, pause, resumed):
    period, records, truth = away(drift, [(100 + phase, 6), (106 + phase + pause, 4)])
    times = starts(timed(period, records))
    assert times == pytest.approx(truth, abs=2 if pause < 2 else 0.25, rel=0)
    assert times == sorted(times)
    again = starts(timed(period, records[resumed:]))
    assert again == pytest.approx(times[resumed:], abs=2 if pause < 2 else 0.25, rel=0)


@pytest.mark.parametrize("sampling", [-0.01, 0.01])
def test_unbroken_audio_has_unbroken_times_though_its_samples_drift(sampling):
    period, records, truth = away(0.001, [(0.3, 200)], sampling)
    heard = timed(period, records)
    assert starts(heard) == pytest.approx(truth, abs=0.7, rel=0)
    holes = (b.at.timestamp() - a.at.timestamp() - a.seconds for a, b in pairwise(heard))
    assert max(map(abs, holes)) < 1e-5


@pytest.mark.parametrize(
    ("before", "after", "stamps", "expected"),
    [
        (0, -900, [T0 + 500, T0 + 100], [500, 1000]),
        (0, -T0 - 800, [T0 + 500, 200], [500, 1000]),
        (0, None, [T0 + 500, 0, 200], [500, None, None]),
        (None, 30, [T0 + 530], [500]),
        (None, None, [T0 + 500, T0 + 10**6], [500, None]),
    ],
    ids=["set back", "counts from zero", "stopped", "first seen", "never read"],
)
def test_a_clock_that_did_more_than_drift(before, after, stamps, expected):
    end = T0 + 2000
    first = None if before is None else ClockReading(T0 + before, T0)
    audio = RecordedAudio(AwayPeriod(9, T0, end, first, after and ClockReading(end + after, end)))
    heard = audio.feed([ring.RingRecord(stamp, BLOCK) for stamp in stamps])
    times = [None if isinstance(a, Undated) else math.floor(a.at.timestamp() - T0) for a in heard]
    assert times == expected
    assert starts(heard) == sorted(starts(heard))


def test_a_step_back_that_could_be_drift_overlaps_nothing():
    period = AwayPeriod(
        200, T0, T0 + 9000, ClockReading(T0, T0), ClockReading(T0 + 8992, T0 + 9000)
    )
    stamps = [T0 + 100 + n // 10 - 8 * (n >= 100) for n in range(200)]
    heard = timed(period, [ring.RingRecord(stamp, BLOCK) for stamp in stamps])
    assert period.steady
    assert starts(heard) == pytest.approx([T0 + 100 + n / 10 for n in range(200)], abs=0.5, rel=0)


def test_each_spell_keeps_its_own_drift_until_it_is_collected():
    log = ClockLog(settings=(ClockReading(T0, T0),))
    log = log.returned(range(100), ClockReading(T0 + 10_010, T0 + 10_000), T0 + 10_000)
    log = ClockLog.from_json(json.loads(json.dumps(log.to_json())))
    log = log.returned(range(40, 150), ClockReading(T0 + 11_001, T0 + 11_000), T0 + 11_000)
    assert log.period_of(99).date(T0 + 5005, 0) == pytest.approx(T0 + 5000, abs=0.01, rel=0)
    assert log.period_of(100).date(T0 + 10_500, 0) == pytest.approx(T0 + 10_499.5, abs=0.01, rel=0)
    assert log.period_of(150) is None
    log = log.collected(log.period_of(149), 150)
    assert not log.returned(range(150, 150), None, T0 + 12_000).periods
    cleared = log.returned(range(20), None, T0 + 12_000)
    assert [period.end for period in cleared.periods] == [20]


def test_a_log_that_does_not_say_how_far_it_got_goes_on_from_the_oldest_record():
    period = {"end": 9, "since": T0, "until": T0 + 5, "before": None, "after": None}
    log = ClockLog.from_json({"spells": [period], "settings": [], "seen": T0, "dropped": 0})
    log = log.returned(range(4, 9), None, T0 + 60)
    assert (log.next, log.period_of(4).until) == (4, T0 + 5)


def test_a_kill_before_the_clock_was_set_is_told_from_one_after():
    log = ClockLog().returned(range(0), ClockReading(T0 + 30, T0), T0)
    for ahead in (0, 30):
        later = log.returned(range(5), ClockReading(T0 + 60 + ahead, T0 + 60), T0 + 60)
        assert later.period_of(0).date(T0 + 20 + ahead, 0) == T0 + 20


def test_two_clocks_that_agree_vouch_for_each_other():
    log = ClockLog(settings=(ClockReading(T0, T0),))
    assert log.confirms(ClockReading(T0 + 86_405, T0 + 86_400))
    assert not log.confirms(ClockReading(T0 + 90, T0 + 60))
    assert not log.confirms(None)


def test_the_log_keeps_the_keys_that_hubs_have_stored():
    log = ClockLog().returned(range(5), None, T0)
    assert list(log.to_json()) == ["spells", "settings", "seen", "next"]
    assert ClockLog.from_json(log.to_json()) == log
