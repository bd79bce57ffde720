import numpy as np
from PIL import Image

# Rich markup, and the sequence that clears a terminal.
CLASSES = ["[bold red]cat", "dog\x1b[2J"]


def write_photos(folder, classes, count=8):
    """The first class has horizontal stripes and the second vertical ones."""
    random = np.random.default_rng(0)
    stripes = np.tile(np.arange(12) % 4 // 2 * 180, (12, 1))
    for name, pattern in zip(classes, (stripes.T, stripes), strict=True):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            pixels = pattern + random.integers(0, 60, pattern.shape)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number}.png")
    return folder
