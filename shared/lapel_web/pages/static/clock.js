// True times on a phone whose clock may be wrong, or be set while sound waits. All are in ms.

const KEY = "lapel-clock";
const SLACK = 1000;
const LONGEST_TRIP = 2000; // half of it is the most that a reading can be off by
const page = Math.random();
const MOST_SLOW_TRIPS = 3;
let readAt = -Infinity, slowTrips = 0;

// `offset` is the hub's clock less the phone's, and `at` the hub's time when that was read.
const reading = () => JSON.parse(localStorage.getItem(KEY)) ?? { offset: 0, at: 0 };

export const offset = () => reading().offset;
export const isRead = () => performance.now() - readAt < 10000;

// Asks the hub for its state. A slow answer sets the clock only if the link stays slow.
export async function read(ask) {
  const before = performance.now();
  const state = await ask();
  const trip = performance.now() - before;
  slowTrips = trip > LONGEST_TRIP ? slowTrips + 1 : 0;
  const difference = state.now * 1000 + trip / 2 - Date.now();
  const isDoubted = state.awaits_time && Math.abs(difference - offset()) > SLACK;
  if (!isDoubted && (!slowTrips || slowTrips > MOST_SLOW_TRIPS)) {
    localStorage.setItem(KEY, JSON.stringify({ offset: difference, at: Date.now() + difference }));
    readAt = performance.now();
  }
  return state;
}

// All that is known now of a moment that has just passed.
export const stamp = (wall) => ({ wall, page, ticks: performance.now() - (Date.now() - wall), last: reading() });

// If the clock was set since the last reading before the stamp, either reading may be the one that
// held. The page's own ticks tell which: they ignore the clock, though they stop while a phone sleeps.
export function trueTime({ wall, page: its, ticks, last }) {
  const latest = Date.now() + offset() - (its === page ? performance.now() - ticks : 0);
  const possible = [wall + offset(), wall + last.offset].filter((at) => at > last.at - 2 * SLACK && at < latest + SLACK);
  if (its === page) return possible.length ? Math.max(...possible) : latest;
  return possible[0] ?? Math.min(last.at || latest, latest);
}
