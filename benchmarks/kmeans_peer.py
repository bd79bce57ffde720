"""The peer for ASP: k-means triangle features (Coates, Lee and Ng, 2011), in NumPy, with LinearSVC."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

PATCH, CENTROIDS, PATCHES, ROUNDS, C = 6, 1600, 400_000, 10, 0.002


class KMeansTriangle:
    def learn(self, images: np.ndarray, rng: np.random.Generator) -> "KMeansTriangle":
        windows = sliding_window_view(images, (PATCH, PATCH), axis=(1, 2))
        patches = _normalised(windows[tuple(rng.integers(side, size=PATCHES) for side in windows.shape[:3])])
        self.mean = patches.mean(axis=0)
        variances, directions = np.linalg.eigh(np.cov(patches.T))
        self.whitening = (directions / np.sqrt(variances + 0.1) @ directions.T).astype(np.float32)
        patches = (patches - self.mean) @ self.whitening

        centroids = patches[rng.choice(PATCHES, CENTROIDS, replace=False)] * np.float32(0.1)
        for _ in range(ROUNDS):
            halves = (centroids**2).sum(axis=1) / 2
            nearest = np.concatenate(
                [(p @ centroids.T - halves).argmax(1) for p in np.array_split(patches, 800)]
            )
            counts = np.bincount(nearest, minlength=CENTROIDS)
            sums = np.column_stack([np.bincount(nearest, column, CENTROIDS) for column in patches.T])
            centroids[counts > 0] = (sums / counts.clip(1)[:, None])[counts > 0]
        # With [x, ‖x‖², 1] on the left, one product gives the squared distances.
        self.distances = np.vstack([-2 * centroids.T, np.ones(CENTROIDS), (centroids**2).sum(1)]).astype(
            np.float32
        )

        side = windows.shape[1]
        half = np.arange(side) * 2 // side
        self.quadrants = np.eye(4, dtype=np.float32)[(2 * half[:, None] + half).ravel()].T.copy()
        return self

    def encode(self, images: np.ndarray, n_threads: int) -> np.ndarray:
        with threadpool_limits(1), ThreadPoolExecutor(n_threads) as pool:
            return np.stack(list(pool.map(self._encode_one, images)))

    def _encode_one(self, image: np.ndarray) -> np.ndarray:
        windows = sliding_window_view(image, (PATCH, PATCH), axis=(0, 1))
        x = (_normalised(windows.reshape(-1, *windows.shape[2:])) - self.mean) @ self.whitening
        x = np.column_stack([x, np.einsum("ij,ij->i", x, x) + np.float32(1e-3), np.ones(len(x), np.float32)])
        z = x @ self.distances
        np.sqrt(z, out=z)
        np.subtract(z.mean(axis=1, keepdims=True), z, out=z)
        np.maximum(z, 0, out=z)
        return (self.quadrants @ z).ravel()


def accuracy(data: dict[str, np.ndarray]) -> float:
    """The whole pipeline, with one C and no search."""
    encoder = KMeansTriangle().learn(data["x_train"], np.random.default_rng(0))
    training, test = (encoder.encode(data[name], os.cpu_count()) for name in ("x_train", "x_test"))
    mean, spread = training.mean(axis=0), np.sqrt(training.var(axis=0) + 0.01)
    for features in (training, test):
        features -= mean
        features /= spread
    # LIBLINEAR's own default solver and tolerance, which is looser than scikit-learn's.
    return LinearSVC(C=C, dual=True, tol=0.1).fit(training, data["y_train"]).score(test, data["y_test"])


def _normalised(patches: np.ndarray) -> np.ndarray:
    x = patches.reshape(len(patches), -1).astype(np.float32)
    x -= x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.einsum("ij,ij->i", x, x) / x.shape[1] + 10)[:, None]
    return x
