import tarfile
import zipfile

import numpy as np
import pytest

from colonnade import ImageInput, InputError, TableInput
from colonnade_service import readers
from colonnade_service.dataset import Dataset
from tests.readers.files import encoded, noise, npz, png, tarred, zipped

PETS = {"cat/1.png": png(), "cat/2.png": png(), "dog/1.png": png(colour="blue")}
IMAGES, LABELS = noise(6, 8, 10, 3), np.array([0, 1, 2, 0, 1, 2])


@pytest.mark.parametrize(
    "layout",
    [
        {"pets\\cat\\1.png": "cat", "pets\\dog\\1.png": "dog"},
        {"/home/me/pets/cat/1": "cat", "/home/me/pets/dog/1": "dog"},
        {"me/.cache/pets/cat/1": "cat", "me/.cache/pets/dog/1": "dog"},
        {"../../cat/1.png": "cat", "../../dog/1.png": "dog"},
        {"cat/2023/1.png": "cat", "cat/2024/1.png": "cat", "dog/1.png": "dog"},
        {"cover.png": None, "pets/logo.png": None, "pets/cat/1.png": "cat", "pets/dog/1.png": "dog"},
        {"train/1.png": "train", "bus/1.png": "bus"},
        {"train/cat/1.png": "cat", "train/dog/1.png": "dog", "test/1.png": None},
        {"train/cat/1.png": "cat", "train/dog/1.png": "dog", "unlabeled/1.png": None},
        {"train/cat/1.png": "cat", "train/dog/1.png": "dog", "test/unknown/1.png": None},
        {"train/steam/1.png": "train", "train/diesel/1.png": "train", "bus/1.png": "bus"},
        {"Cafe\u0301/1.png": "Café", "Café/2.png": "Café", "tea /1.png": "tea"},
        {"Training/cat/1": "train cat", "Training/dog/1": "train dog", "test_set/Cat/1": "test cat"},
        {"cat/train/1.png": "train cat", "dog/train/1.png": "train dog", "dog/val/1.png": "validation dog"},
        {"x_train/x/a/1": "train a", "x_train/x/b/1": "train b", "x_test/x/b/1": "test b", "x_new/1": None},
        {"train/a/day/1": "train a", "train/b/day/1": "train b", "valid/a/day/1": "validation a"},
    ],
    ids=lambda layout: next(iter(layout)),
)
def test_folders_give_classes_and_splits(read, layout):
    colours = {name: (10 * number, 0, 255) for number, name in enumerate(layout)}
    dataset = read(zipped({name: png(colour=colour) for name, colour in colours.items()}))
    found = dataset.labels if dataset.splits is None else dataset.splits + " " + dataset.labels
    assert dict(zip(dataset.samples[:, 0, 0, 0].tolist(), found.tolist(), strict=True)) == {
        colours[name][0]: place for name, place in layout.items() if place
    }
    assert all(name in " ".join(dataset.warnings) for name, place in layout.items() if not place)


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_every_archiver_gives_the_same_dataset(read, mode):
    files = {
        f"{'ab'[number % 2]}/{number}.png": encoded(noise(9, 9, 3, seed=number)) for number in range(300)
    }
    from_zip, from_tar = read(zipped(files)), read(tarred(dict(reversed(files.items())), mode))
    assert from_tar.names.tolist() == from_zip.names.tolist() == sorted(files)
    assert np.array_equal(from_tar.samples, from_zip.samples)
    assert np.array_equal(from_tar.samples[-1], noise(9, 9, 3, seed=99))


@pytest.mark.parametrize(
    ("name", "encoding"), [("Äpfel", "cp437"), ("яблоко", "cp866"), ("红色的苹果", "gbk")]
)
def test_windows_code_pages_in_zip_names(read, name, encoding):
    stand_in = "Q" * len(name.encode(encoding))
    data = zipped({f"{folder}/{number}.png": png() for folder in (stand_in, "b") for number in range(3)})
    assert set(read(data.replace(stand_in.encode(), name.encode(encoding))).labels) == {name, "b"}


def test_links_never_reach_outside_the_archive(read, tmp_path):
    outside = tmp_path / "outside.png"
    outside.write_bytes(png())
    links = {"dog/2.png": (tarfile.LNKTYPE, "dog/1.png"), "dog/3.png": (tarfile.SYMTYPE, str(outside))}
    dataset = read(tarred(PETS | links | {f"{tmp_path}/written.txt": b"text"}))
    assert dataset.names.tolist() == [*PETS, "dog/2.png"]
    assert "dog/3.png" in " ".join(dataset.warnings)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["outside.png", "upload"]


def test_a_flipped_bit_is_noticed(read):
    bitmap = encoded(np.full((8, 8, 3), 77, dtype=np.uint8), "BMP")
    data = zipped(PETS | {"dog/2.bmp": bitmap}, zipfile.ZIP_STORED).replace(b"MMMM", b"MMML", 1)
    assert "dog/2.bmp is damaged" in " ".join(read(data).warnings)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (zipped({}), "empty"),
        (png(), "single picture"),
        (b"7z\xbc\xaf\x27\x1c", "7z"),
        (noise(999).tobytes(), "binary data"),
        (b"<!DOCTYPE html>\n<title>Sign in</title>", "HTML"),
        (b'[{"a": 1}]', "JSON"),
        (tarred(PETS)[:2048], "cut off"),
        (tarred(PETS, "w:gz")[:-30], "cut off"),
        (zipped(PETS, zipfile.ZIP_BZIP2), "compression method"),
        (zipped(PETS).replace(b"\x14\x00\x00\x00\x08", b"\x14\x00\x01\x00\x08"), "encrypted"),
        (zipped({"a.csv": "", "b.csv": ""}), "a.csv, b.csv"),
        (zipped({"a/1.png": b"x", "b/1.png": b"x"}), "a/1.png is not an image"),
        (zipped({"train/1.png": png(), "test/1.png": png()}), "no class folders"),
        (zipped({"val/a/1": png(), "val/b/1": png(), "test/a/1": png()}), "is for training"),
        (zipped({"images/a/1": png(), "images/b/1": png(), "docs/1": png()}), 'inside "images"'),
        (zipped({f"batch{i}/{c}/1": png() for i in "12" for c in "ab"}), 'inside "batch1"'),
        (zipped({f"{c}/1": encoded(noise(8, 8).astype(np.uint16)) for c in "ab"}), "blank"),
        (npz(pictures=IMAGES), '"pictures"'),
        (npz(x=IMAGES), "labelled=false"),
        (npz(x=IMAGES, y=LABELS.astype(object)), "pickled"),
        (npz(x=IMAGES, y=np.ones((6, 3))), "one-hot"),
        (npz(x=IMAGES, y=np.linspace(0, 1, 6)), "continuous"),
        (npz(x=IMAGES, y=[0, 1, 0, 1, 0, np.nan]), "missing"),
        (npz(x=(IMAGES - 128.0) / 50, y=LABELS), "Scale them"),
        (npz(x=IMAGES * np.nan, y=LABELS), "nan"),
        (npz(x=noise(6, 8, 8, 7), y=LABELS), "(6, 8, 8, 7)"),
        (npz(x=IMAGES[:0], y=LABELS[:0]), "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_with_the_cause(refusal, data, cause):
    assert cause in refusal(data)


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": IMAGES, "Y": LABELS.astype(np.float32)},
        {"arr_0": IMAGES.astype(np.int64), "arr_1": LABELS.astype("S1")},
        {"data": IMAGES.transpose(0, 3, 1, 2), "target": np.eye(3)[LABELS]},
        {"train_images": IMAGES / 255, "train_labels": LABELS[None]},
        {"trainX": IMAGES / 127.5 - 1, "trainY": LABELS},
        {"x": IMAGES.astype(np.float16), "y": LABELS},
        {"x": IMAGES.astype(np.uint16) * 257, "y": LABELS},
        {"x": np.pad(IMAGES, [(0, 0)] * 3 + [(0, 1)], constant_values=255), "y": LABELS},
        {"x_train": IMAGES, "y_train": LABELS, "x_test": IMAGES},
    ],
    ids=lambda arrays: "-".join(arrays),
)
def test_arrays_as_frameworks_save_them(read, arrays):
    dataset = read(npz(**arrays))
    assert np.array_equal(dataset.samples, IMAGES)
    assert dataset.labels.tolist() == list("012012")
    assert dataset.splits is None


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_pixels_of_0_and_1_are_black_and_white(read, dtype):
    assert np.array_equal(read(npz(x=(IMAGES % 2).astype(dtype), y=LABELS)).samples, IMAGES % 2 * 255)


def test_what_is_unused_or_too_dark_is_named(read):
    dataset = read(npz(x=IMAGES % 17, y=LABELS, x_dev=IMAGES % 17, y_dev=LABELS, kind=LABELS), label="kind")
    assert dataset.summary().splits == {"train": 6, "validation": 6}
    assert all(text in " ".join(dataset.warnings) for text in ('arrays: "kind"', "option label", "16 of 255"))


def test_a_dark_split_keeps_the_scale_of_the_others(read):
    dataset = read(npz(x_train=IMAGES * 1.0, y_train=LABELS, x_val=np.ones((1, 8, 10, 3)), y_val=[0]))
    assert (dataset.samples[-1] == 1).all()
    assert dataset.summary().splits == {"train": 6, "validation": 1}


def test_a_matrix_is_a_table(read):
    rows = np.arange(12).reshape(6, 2) / 4
    dataset = read(npz(x=rows, y=LABELS))
    model_input = TableInput.learn(dataset.samples, named=True)
    assert np.array_equal(readers.read_for_model(read.path, "upload", model_input).samples.values, rows)


def test_a_batch_reads_every_picture_at_the_size_of_the_model(read):
    table_input = TableInput.learn(read("a,label\n1.5,x\n2.5,y\n").samples, named=True)
    with pytest.raises(InputError, match="takes images"):
        readers.read_for_model(read.path, "upload", ImageInput((4, 6, 1)))
    read(zipped(PETS | {"loose.png": png(), "scan.pdf": b"%PDF-"}))
    dataset = readers.read_for_model(read.path, "upload", ImageInput((4, 6, 1)))
    assert dataset.samples.shape == (4, 4, 6, 1)
    assert dataset.warnings == ["Ignored 1 other file: scan.pdf."]
    with pytest.raises(InputError, match="holds images"):
        readers.read_for_model(read.path, "upload", table_input)


@pytest.mark.parametrize(
    "content",
    [npz(x_train=IMAGES, y_train=LABELS, x_test=IMAGES, y_test=LABELS), "a,b,c\n1,é,x\n,f,y\n"],
    ids=["images", "table"],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_a_dataset_survives_its_file(read, tmp_path, content, labelled):
    dataset = read(content, labelled=labelled)
    dataset.save(tmp_path / "samples")
    loaded = Dataset.load(tmp_path / "samples")
    assert loaded.summary() == dataset.summary()
    for part in ("names", "labels", "splits"):
        assert np.array_equal(getattr(loaded, part), getattr(dataset, part))
    np.testing.assert_equal(*(vars(d.samples) if d.kind == "table" else d.samples for d in (loaded, dataset)))


def test_a_dataset_file_of_another_version_is_refused(tmp_path):
    (tmp_path / "samples").write_bytes(npz(version=99))
    with pytest.raises(InputError, match="format 99"):
        Dataset.load(tmp_path / "samples")
