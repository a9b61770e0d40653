import copy

import torch

from gobot.features.planes import GLOBALS, PLANES
from gobot.network.modules import build_network
from gobot.training.loop.distributed import Distributed
from gobot.training.loop.optimiser import Optimiser
from gobot.training.loop.soap import REFRESH_STEPS, Soap


def test_soap_fits_correlated_inputs_far_better_than_adam():
    torch.manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(24, 24)).Q * torch.logspace(0, -2, 24)
    inputs, truth = torch.randn(200, 64, 24) @ mixing.T, torch.randn(8, 24) / 4

    def error_after(make):
        weight = torch.zeros(8, 24, requires_grad=True)
        optimiser = make([weight])
        for step, batch in enumerate(inputs):
            (batch @ (weight - truth).T).square().mean().backward()
            optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / len(inputs))
            optimiser.step()
            optimiser.zero_grad()
        return float((inputs @ (weight.detach() - truth).T).square().mean())

    assert 10 * error_after(lambda weights: Soap(weights, {"weight_decay": 0})) < error_after(
        torch.optim.Adam
    )


def test_a_restored_optimiser_takes_the_same_steps():
    torch.manual_seed(0)
    inputs = torch.randint(1 << PLANES, (4, 5, 5), dtype=torch.int32), torch.randn(4, GLOBALS)
    first, second = (build_network(1, 8).eval() for _ in range(2))
    optimiser, restored = (
        Optimiser(x, 0.01, Distributed(torch.device("cpu")), "soap") for x in (first, second)
    )

    def learn(network, optimiser, steps):
        for _ in range(steps):
            torch.cat(network(*inputs), 1).sub(1).square().mean().backward()
            optimiser.step(0.1)

    learn(first, optimiser, REFRESH_STEPS - 2)
    restored.restore(copy.deepcopy(optimiser.state()))
    learn(first, optimiser, 4)
    learn(second, restored, 4)
    torch.testing.assert_close(second.state_dict(), first.state_dict(), atol=1e-3, rtol=0)
