"""The protocol's JSON documents."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from colonnade_service import limits

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]


class TensorParameters(BaseModel):
    binary_data_size: int | None = Field(None, ge=0, description="The data follows the JSON, in binary.")


class Tensor(BaseModel):
    name: str
    datatype: Datatype
    shape: list[Annotated[int, Field(ge=1, le=limits.MAX_BODY_BYTES)]] = Field(min_length=1, max_length=4)
    data: list[Any] | None = Field(None, description="In row-major order, flat or nested.")
    parameters: TensorParameters | None = None


class OutputParameters(BaseModel):
    binary_data: bool | None = None
    classification: int = Field(0, ge=0, description="Give so many top classes, as `score:index:label`.")


class RequestedOutput(BaseModel):
    name: str
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    binary_data_output: bool = False


class InferenceRequest(BaseModel):
    id: str | None = None
    inputs: list[Tensor] = Field(min_length=1, max_length=limits.MAX_COLUMNS)
    outputs: list[RequestedOutput] | None = Field(None, max_length=2, description="By default all.")
    parameters: RequestParameters | None = None


class ResponseParameters(BaseModel):
    warnings: str


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[Tensor]
    parameters: ResponseParameters | None = None


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int] = Field(description="-1 stands for any length.")


class ModelMetadata(BaseModel):
    """The fields from `version` on are additions to the protocol."""

    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    version: str = Field(description="The one that is described.")
    classes: list[str] = Field(description="In the order of `probabilities`. Empty for an encoder.")
    columns: list[str] = Field(description="In the order of a row. Empty for a model of images.")


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerLive(BaseModel):
    live: bool


class ServerReady(BaseModel):
    ready: bool


class ModelReady(BaseModel):
    name: str
    ready: bool
