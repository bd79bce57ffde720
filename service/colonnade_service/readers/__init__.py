"""Users' files become samples here, by the same code for training and for prediction."""

from colonnade_service.readers.options import ReadOptions
from colonnade_service.readers.pictures import read_images
from colonnade_service.readers.rows import read_json_rows, read_table_rows
from colonnade_service.readers.uploads import read_dataset, read_for_model

__all__ = [
    "ReadOptions",
    "read_dataset",
    "read_for_model",
    "read_images",
    "read_json_rows",
    "read_table_rows",
]
