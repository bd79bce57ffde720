"""What a user can say about an upload."""

from pydantic import BaseModel, Field

from colonnade_service import limits

DEFAULT_IMAGE_SIZE = 64


class ReadOptions(BaseModel):
    label: str | None = Field(
        None,
        description="The column that holds the classes, by name or by position from 1. "
        "By default the column called label, class or target, or else the last one.",
    )
    labelled: bool = Field(True, description="False for data without classes, which can train encoders.")
    image_size: int | None = Field(
        None,
        ge=1,
        le=limits.MAX_IMAGE_SIZE,
        description=f"Larger pictures are scaled down to this many pixels (default {DEFAULT_IMAGE_SIZE}).",
    )
