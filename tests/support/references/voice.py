"""Writes voice.npz: what Resemble AI's own code makes of a made-up sound.

Run it with torch and resemblyzer 0.1.4 installed.
"""

from pathlib import Path

import numpy as np

OUTPUTS = Path(__file__).with_suffix(".npz")


def vowels(pitch: float) -> np.ndarray:
    """1.6 s of a gliding buzz, shaped by two resonances that move as those of a mouth do."""
    time = np.arange(25_600) / 16_000
    hertz = pitch * (1 + 0.15 * np.sin(2 * np.pi * 1.3 * time))
    harmonics = np.arange(1, 30)[:, np.newaxis]
    resonances = (550 + 250 * np.sin(2 * np.pi * 2 * time), 1600 + 600 * np.cos(5 * np.pi * time))
    gains = sum(1 / (1 + ((harmonics * hertz - each) / 120) ** 2) for each in resonances)
    sound = (gains * np.sin(harmonics * 2 * np.pi * np.cumsum(hertz) / 16_000)).sum(axis=0)
    return (0.05 * sound / sound.std()).astype(np.float32)


SOUNDS = [vowels(110), vowels(220)]

if __name__ == "__main__":
    import torch
    from resemblyzer import VoiceEncoder, wav_to_mel_spectrogram

    spectra = np.stack([wav_to_mel_spectrogram(sound)[:160] for sound in SOUNDS])
    with torch.no_grad():
        prints = VoiceEncoder("cpu")(torch.from_numpy(spectra)).numpy()
    np.savez_compressed(OUTPUTS, spectra=spectra[:, ::20], prints=prints)
