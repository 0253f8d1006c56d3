"""Writes text.npz: what the `transformers` implementations of the text models make of a few inputs.

Run it with torch and transformers installed.
"""

from pathlib import Path

import numpy as np

OUTPUTS = Path(__file__).with_suffix(".npz")
EMBEDDERS = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

TEXTS = [
    "The spare key is under the blue flowerpot.",
    "Mañana a las 9:30 tengo cita con el dentista.",
    "우산을 사무실에 두고 왔어요",
    "We walked along the river until the rain began, and then took the tram home. " * 6,
]
PAIRS = [
    ("Where is my passport?", "I keep my passport in the desk drawer, under the bills."),
    ("When does the train leave?", "The café opens at nine. Our train to Porto leaves at 14:35."),
    ("Who repaired the bicycle?", "It rained all day. " * 30 + "Renée repaired the bicycle."),
    ("Where is my passport?", "The soup needs a little more salt."),
]


def main() -> None:
    import torch
    import transformers as published

    def run(sort, name, inputs):
        tokenizer, model = published.AutoTokenizer.from_pretrained(name), sort.from_pretrained(name)
        with torch.no_grad():
            return [model(**tokenizer(*each, return_tensors="pt")) for each in inputs]

    outputs = {}
    for key, name in EMBEDDERS.items():
        made = run(published.AutoModel, name, [(text,) for text in TEXTS])
        outputs[key] = np.array([each.last_hidden_state[0].mean(0).numpy() for each in made])
    made = run(published.AutoModelForSequenceClassification, RERANKER, PAIRS)
    outputs["scores"] = np.array([each.logits.item() for each in made])
    np.savez_compressed(OUTPUTS, **{key: each.astype(np.float16) for key, each in outputs.items()})


if __name__ == "__main__":
    main()
