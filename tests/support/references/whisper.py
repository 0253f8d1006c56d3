"""Writes whisper.npz: what the `transformers` implementation of Whisper makes of whisper.wav.

Run it with torch and transformers installed. It takes the model's folder, or else downloads it.
The sound is one sentence in Piper's voice en_US-ljspeech-medium.
"""

import sys
import wave
from pathlib import Path

import numpy as np

OUTPUTS = Path(__file__).with_suffix(".npz")
SOUND = Path(__file__).with_suffix(".wav")
POSITIONS = [*range(0, 160, 10), 700, 1499]


def samples() -> np.ndarray:
    with wave.open(str(SOUND)) as sound:
        return np.frombuffer(sound.readframes(sound.getnframes()), "<i2") / np.float32(32768)


def main(source: str = "openai/whisper-base") -> None:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    processor = WhisperProcessor.from_pretrained(source)
    model = WhisperForConditionalGeneration.from_pretrained(source, attn_implementation="eager")
    features = processor(samples(), sampling_rate=16_000, return_tensors="pt").input_features
    with torch.no_grad():
        made = model.generate(
            features,
            language="en",
            task="transcribe",
            return_token_timestamps=True,
            return_dict_in_generate=True,
        )
        tokens = made["sequences"][0]
        outputs = model(features, decoder_input_ids=tokens[None, :-1])
    chances = outputs.logits[0].softmax(-1).gather(1, tokens[1:, None])[:, 0]
    is_text = tokens < processor.tokenizer.eos_token_id
    np.savez_compressed(
        OUTPUTS,
        encoding=outputs.encoder_last_hidden_state[0, POSITIONS].half().numpy(),
        tokens=tokens[is_text].numpy(),
        chances=chances[is_text[1:]].numpy(),
        ends=made["token_timestamps"][0][is_text].numpy(),
        text=processor.decode(tokens, skip_special_tokens=True),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
