"""Features: what a teacher's heads read from its trunk, which a student learns to predict at every point.

A value or a score is one number for a position. The features behind it say what each point adds to it, so a
student needs fewer examples. Each network gives them by a probe, which is a 1x1 convolution of its trunk.
"""

import torch
from torch import nn

from gobot.features.samples import sample_inputs
from gobot.network.modules import Network

FEATURES = 32
_SAMPLE_SIZE, _SAMPLE_POSITIONS = 19, 24


@torch.no_grad()
def teacher_probe(teacher: Network) -> nn.Conv2d:
    """Return a probe for the principal components of the heads' standardised inputs.

    The features' mean variance is 1 on the sample positions.
    """
    planes, numbers = map(torch.from_numpy, sample_inputs(_SAMPLE_SIZE, _SAMPLE_POSITIONS))
    maps = teacher.trunk_maps(planes.view(-1, _SAMPLE_SIZE, _SAMPLE_SIZE), numbers)
    points = maps.permute(0, 2, 3, 1).flatten(0, 2).double()
    readers = teacher.policy.pooled.local, next(teacher.value.local.children())
    filters = torch.cat([reader.get_parameter("weight").mean((2, 3)) for reader in readers]).double()
    filters /= (points @ filters.T).std(0)[:, None] + 1e-6
    components = torch.linalg.eigh((filters @ points.T).cov()).eigenvectors.flip(1)[:, :FEATURES].T
    components *= components.sum(1, keepdim=True).sign()  # Every process must choose the same signs.
    filters = nn.functional.pad(components @ filters, (0, 0, 0, FEATURES - len(components)))
    filters /= (points @ filters.T).var(0).mean().sqrt() + 1e-6
    probe = nn.Conv2d(filters.shape[1], FEATURES, 1)
    probe.load_state_dict({"weight": filters[..., None, None], "bias": -filters @ points.mean(0)})
    return probe


def student_probe(channels: int) -> nn.Conv2d:
    """Return a probe of zeros, which sends a trained trunk no gradient until it has learned something."""
    probe = nn.Conv2d(channels, FEATURES, 1)
    for weight in probe.parameters():
        nn.init.zeros_(weight)
    return probe
