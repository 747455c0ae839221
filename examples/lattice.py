"""Marks the pixels that closed outlines enclose. No small window can tell, but four sweeps over the lattice can.

The pictures are generated. The network trains on small ones, and is also tested on larger ones.
Needs the `neural` extra.
"""

import argparse

import numpy as np
from scipy import ndimage

from hornbeam import neural


def picture(size, random):
    """The outlines of random blobs, and the class of every other pixel."""
    blobs = np.pad(ndimage.gaussian_filter(random.normal(size=(size - 2, size - 2)), 2.5) > 0, 1)
    inside = ndimage.binary_erosion(blobs := ndimage.binary_fill_holes(blobs))
    outline = blobs & ~inside
    return outline, np.where(outline, "", np.where(inside, "inside", "outside"))


def pictures(count, size, random):
    outlines, classes = zip(*(picture(size, random) for _ in range(count)), strict=True)
    return [neural.lattice(outline) for outline in outlines], np.array(classes)


def drawn(classes):
    return ["".join({"": "#", "inside": "o", "outside": "."}[pixel] for pixel in row) for row in classes]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--plot", help="a .png, .svg or .pdf file for the losses")
    options, random = parser.parse_args(), np.random.default_rng(0)
    design = neural.Design("gated", state=8, hidden=[16])
    training = neural.fit(*pictures(400, 16, random), design, epochs=options.epochs, batch_size=8, learning_rate=0.03)
    print(training)
    if options.plot:
        training.plot(options.plot)
    for size in (16, 24):
        graphs, truth = pictures(100, size, random)
        found, asked = np.array(training.model.classify(graphs)), truth != ""
        right, outside = np.mean(found[asked] == truth[asked]), np.mean(truth[asked] == "outside")
        print(f"{size} x {size}: {right:.1%} of pixels right, where always saying outside gets {outside:.1%}")
    print(f"\n{'truth':{size}}  prediction")
    for rows in zip(drawn(truth[0]), drawn(np.where(asked, found, "")[0]), strict=True):
        print(*rows, sep="  ")
