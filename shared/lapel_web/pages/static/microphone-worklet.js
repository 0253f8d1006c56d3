// Cuts the microphone's sound into pieces of PCM16, on the audio thread, which no busy page delays.

registerProcessor("pieces", class extends AudioWorkletProcessor {
  constructor({ processorOptions }) {
    super();
    this.samples = new Int16Array(processorOptions.size);
    this.filled = this.energy = this.last = 0;
    this.port.onmessage = () => {
      this.send();
      this.port.postMessage(null);
    };
  }

  send() {
    if (!this.filled) return;
    const level = Math.sqrt(this.energy / this.filled);
    this.port.postMessage({ pcm: this.samples.slice(0, this.filled), level, ended: this.last });
    this.filled = this.energy = 0;
  }

  process([[sound]]) {
    if (!sound) return true;
    if (Date.now() - this.last > 1000) this.send(); // no piece reaches across an interruption
    this.last = Date.now();
    for (const sample of sound) {
      this.samples[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      this.energy += sample * sample;
      if (this.filled === this.samples.length) this.send();
    }
    return true;
  }
});
