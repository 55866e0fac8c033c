"""python -m fitting.detector SPEECH CROWD SOUND_FONT: train the speech detector, sv/frontend/detector.npz.

SPEECH is a folder of clean speech, and CROWD a recording of babble. Every other noise and room is synthetic, so that
the recorded ones remain for testing.
"""

import multiprocessing
import os

from sv.io.audio import Audio
from sv.io.objects import load

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import click
import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from fitting.clips import ClipMaker
from fitting.distractors import RATE, render_music
from sv.frontend import detector
from sv.io.sources import read_source
from sv.jobs.workers import forked_map

WIDTH = 80
BATCH = 64
LENGTHS = (30, 60, 100, 125, 150, 150, 150, 175, 200, 250)  # frames


class Detector(nn.Module):
    """This is sv.frontend.detector.log_odds in PyTorch, with batch normalisation that `export` folds into the taps."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(WIDTH if layer else detector.BANDS, WIDTH, 3, padding=dilation, dilation=dilation),
                nn.BatchNorm1d(WIDTH),
            )
            for layer, dilation in enumerate(detector.DILATIONS)
        )
        self.block = nn.Linear(2 * WIDTH, 1)
        self.frame = nn.Linear(WIDTH, 1)

    def forward(self, features):
        """Return the log odds of a talker in each clip, and of speech in each of its frames."""
        hidden = features.transpose(1, 2)
        for number, layer in enumerate(self.layers):
            hidden = hidden + layer(hidden).relu() if number else layer(hidden).relu()
        summary = torch.cat([hidden.mean(dim=2), hidden.amax(dim=2)], dim=1)
        return self.block(summary)[:, 0], self.frame(hidden.transpose(1, 2))[..., 0]

    def export(self):
        """Return the weights as sv.frontend.detector reads them."""
        tensors = {}
        for number, (convolution, normalisation) in enumerate(self.eval().layers):
            fused = nn.utils.fuse_conv_bn_eval(convolution, normalisation)
            tensors[f"taps{number}"] = fused.weight.permute(2, 1, 0)
            tensors[f"bias{number}"] = fused.bias
        for name in ("block", "frame"):
            tensors[name] = getattr(self, name).weight[0]
            tensors[f"{name}_bias"] = getattr(self, name).bias[0]
        return {name: tensor.detach().contiguous().half().numpy() for name, tensor in tensors.items()}


def make_batches(speech_folder, crowd_file, sound_font, count):
    """Make the training clips, in batches."""
    rng = np.random.default_rng(0)
    speech = [entry.load().resampled(RATE).samples for entry in read_source(speech_folder)]
    crowd = load(crowd_file, Audio).resampled(RATE).samples
    maker = ClipMaker(rng, speech, render_music(rng, sound_font, pieces=1500), crowd)

    def batch(number):
        rng = np.random.default_rng([1, number])
        clips = [maker.clip(rng, LENGTHS[number % len(LENGTHS)], has_talker=row % 2) for row in range(BATCH)]
        return np.array([features for features, _ in clips], np.float16), np.array([frames for _, frames in clips])

    return list(forked_map(batch, range(count), multiprocessing.cpu_count()))


def train(batches, epochs):
    """Return a detector that is trained on these batches."""
    torch.manual_seed(0)
    model = Detector()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=epochs * len(batches), pct_start=0.1)
    for epoch in range(epochs):
        wrong = 0.0
        for number in torch.randperm(len(batches)):
            features, speech = (torch.from_numpy(array).float() for array in batches[number])
            has_talker = speech.amax(dim=1)
            block, frames = model(features)
            loss = cross_entropy(block, has_talker) + 2 * cross_entropy(frames, speech)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            wrong += ((block > 0) != has_talker).float().mean().item()
        print(f"epoch {epoch + 1}: {100 * wrong / len(batches):.2f}% of the training clips judged wrongly")
    return model


@click.command()
@click.argument("speech_folder")
@click.argument("crowd_file")
@click.argument("sound_font")
@click.option("--batches", default=4000)
@click.option("--epochs", default=6)
def main(speech_folder, crowd_file, sound_font, batches, epochs):
    """Train the detector, and write the weights that ship."""
    model = train(make_batches(speech_folder, crowd_file, sound_font, batches), epochs)
    np.savez(detector.WEIGHTS_FILE, **model.export())


if __name__ == "__main__":
    main()
