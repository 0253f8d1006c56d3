// Records into the outbox. A take is unbroken sound, so a sample's place in it gives its time.

import { stamp } from "./clock.js";
import { newId, put } from "./outbox.js";

export const RATE = 16000;
export const PIECE = RATE / 2; // samples; a reload loses at most this
const MOST_DRIFT = 750; // ms between the samples and the clock, beyond which a new take begins
const LONGEST_PAUSE = 24 * 3600e3; // a longer leap is the clock being set

export class Recording {
  take = null;
  samples = 0;
  saved = Promise.resolve();

  // `heardUntil` is where the sound broke off, if this goes on after a reload.
  // `on` has piece(level, ended), missed(seconds) and failed(error).
  constructor(heardUntil, on) {
    this.heardUntil = heardUntil;
    this.on = on;
  }

  async start() {
    // Made first, since Safari allows it only straight after a tap.
    this.context = new AudioContext({ sampleRate: RATE });
    try {
      await this.context.audioWorklet.addModule("/static/microphone-worklet.js");
      // A call's noise filter would also remove the people across the table.
      const audio = { channelCount: 1, echoCancellation: false, noiseSuppression: false };
      this.stream = await navigator.mediaDevices.getUserMedia({ audio });
    } catch (error) {
      this.release();
      throw error;
    }
    const shape = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    this.node = new AudioWorkletNode(this.context, "pieces", { ...shape, processorOptions: { size: PIECE } });
    this.node.port.onmessage = ({ data }) => (data ? this.keep(data) : this.flushed());
    this.context.createMediaStreamSource(this.stream).connect(this.node);
    this.track = this.stream.getAudioTracks()[0];
    this.track.onended = () => this.on.failed(new DOMException("", "NotReadableError"));
    this.wake();
  }

  wake() {
    this.context.resume();
    navigator.wakeLock?.request("screen").then((lock) => (this.screen = lock), () => {});
  }

  async stop() {
    await new Promise((resolve) => {
      this.flushed = resolve;
      this.node.port.postMessage("flush");
      setTimeout(resolve, 1000); // a suspended context does not answer
    });
    this.release();
    await this.saved;
  }

  release() {
    this.stream?.getTracks().forEach((track) => track.stop());
    this.context.close();
    this.screen?.release();
  }

  keep({ pcm, level, ended }) {
    if (this.track.muted) return; // the system has the microphone, and gives silence
    const began = ended - (pcm.length / RATE) * 1000;
    const expected = this.take && this.take.began.wall + (this.samples / RATE) * 1000;
    if (!this.take || Math.abs(began - expected) > MOST_DRIFT) this.beginTake(began);
    this.save("pieces", { take: this.take.id, start: this.samples, pcm, level });
    this.samples += pcm.length;
    this.heardUntil = ended;
    this.on.piece(level, ended);
  }

  beginTake(began) {
    const pause = began - (this.heardUntil ?? began);
    const missed = pause > 0 && pause < LONGEST_PAUSE ? pause / 1000 : 0;
    this.take = { id: newId(), began: stamp(began), missed };
    this.samples = 0;
    this.save("takes", this.take);
    this.on.missed(missed);
  }

  save(store, value) {
    this.saved = put(store, value).catch(this.on.failed);
  }
}
