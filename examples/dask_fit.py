"""Fits a curve to samples that stay on Dask's workers, each of which compiles the gradient once."""

from pathlib import Path

import numpy as np
from dask.distributed import Client, LocalCluster
from scipy.optimize import minimize

import silad

SHARDS, SAMPLES = 4, 10_000


def make_shard(seed):
    """Noisy samples of 2.5 exp(-0.7 t). A real fit would read its shard from storage."""
    random = np.random.default_rng(seed)
    t = random.uniform(0, 5, SAMPLES)
    return t, 2.5 * np.exp(-0.7 * t) + random.normal(0, 0.01, SAMPLES)


def on_shard(shard, derivative, parameters):
    return derivative(parameters, *shard)


def fit(client):
    error = silad.load(Path(__file__).with_name("decay.mlir"))["error"]
    derivative = silad.value_and_grad(error)
    shards = client.map(make_shard, range(SHARDS))

    def mean_error(parameters):
        parts = client.map(on_shard, shards, derivative=derivative, parameters=parameters)
        values, gradients = zip(*client.gather(parts))
        return sum(values) / (SHARDS * SAMPLES), sum(gradients) / (SHARDS * SAMPLES)

    return minimize(mean_error, [1.0, 1.0], jac=True).x


if __name__ == "__main__":
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        print(fit(client).round(2))
