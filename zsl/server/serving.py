"""The routes of `zsl serve`: predictions of a classifier or a regressor, a health check and the docs."""

import io
import json
from asyncio import wrap_future
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.responses import FileResponse, Response
from PIL import Image
from pydantic import BaseModel, Field
from starlette.datastructures import UploadFile

from zsl.errors import DataError, LimitError, UnsupportedError
from zsl.features import extract_blocks
from zsl.results.predictions import Prediction, as_json, predictions_of
from zsl.server.app import Json, make_app
from zsl.server.batching import Batcher
from zsl.server.guard import STATIC, Access

MAX_IMAGES, MAX_IMAGE_BYTES = 64, 100 * 10**6  # of one request
MAX_ROWS, MAX_ROW_BYTES = 10_000, 10 * 10**6


class Refusal(BaseModel):
    detail: str = Field(description="The cause, with the name of the file or column at fault.")


class ClassProbability(BaseModel):
    name: str | int = Field(alias="class")
    probability: float


class ImagePrediction(BaseModel):
    image: str = Field(description="The uploaded file's name.")
    classes: list[ClassProbability] = Field(description="The likeliest first.")
    known: bool | None = Field(description="False is none of the classes. Null: the model cannot tell.")


class Predictions(BaseModel):
    format_version: int
    among: str | list[str | int]
    transductive: bool
    predictions: list[ImagePrediction]


class Rows(BaseModel):
    rows: list[dict[str, Any]] = Field(min_length=1)
    new: bool = Field(default=False, description="A name that is near a known one is new, and no slip.")


def classifier_app(model: Any, access: Access, among: Any = "all", keep: float = 0.95) -> FastAPI:
    classifier = model.classifier(among)
    if model.image_features is None:
        raise UnsupportedError("This model was trained on features, so it cannot read uploaded images.")

    def classify(uploads: list[tuple[UploadFile, int]]) -> list[Prediction]:
        files = [_named_file(upload) for upload, _ in uploads]
        names, most = [file.name for file in files], max(top for _, top in uploads)
        blocks = list(extract_blocks(model.image_features, files))  # `extract` would draw a progress bar
        if faults := [fault for block in blocks for fault in block.faults.values()]:
            raise faults[0]
        features = np.concatenate([block.features for block in blocks])
        found = predictions_of(classifier, names, features, most, keep)
        return [each._replace(best=each.best[:top]) for each, (_, top) in zip(found, uploads, strict=True)]

    # The networks load now, so that a healthy service is a ready one.
    Image.new("RGB", (64, 64)).save(blank := io.BytesIO(), "PNG")
    classify([(UploadFile(blank), 1)])
    batcher = Batcher(classify, MAX_IMAGES)
    about = {"model": "classifier", "classes": classifier.classes_.tolist()}
    limits = f"A request takes up to {MAX_IMAGES} images and {MAX_IMAGE_BYTES // 10**6} MB."
    app = _service(access, MAX_IMAGE_BYTES, about, f"Names photographs. {limits}")
    files = {"type": "array", "items": {"type": "string", "format": "binary"}, "maxItems": MAX_IMAGES}
    form = {"type": "object", "properties": {"images": files}, "required": ["images"]}
    body = {"required": True, "content": {"multipart/form-data": {"schema": form}}}

    @app.post("/predict", response_model=Predictions, openapi_extra={"requestBody": body})
    async def predict(
        request: Request, top: Annotated[int, Query(ge=1, description="Classes for each image.")] = 1
    ) -> Response:
        """The best classes of the files in the multipart field `images`, as `zsl predict` writes them."""
        async with request.form(max_files=MAX_IMAGES, max_fields=MAX_IMAGES) as given:
            uploads = [each for each in given.getlist("images") if isinstance(each, UploadFile)]
            if not uploads or len(uploads) < len(given.multi_items()):
                raise HTTPException(
                    422, "Send one file or more in the multipart field `images`, and no other."
                )
            found = await wrap_future(batcher.submit([(upload, top) for upload in uploads]))
        return Json(as_json(found, among))

    return app


def regressor_app(model: Any, access: Access, level: float = 0.9) -> FastAPI:
    import pandas as pd

    from zsl.data.formats.tables import table_of
    from zsl.data.sets.runs import output_names, refuse_near_names, settings_of, varying_columns
    from zsl.results.runs.predictions import prediction_frame

    def regress(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        frame = prediction_frame(model, pd.DataFrame(rows), level)
        if "new task" not in frame:  # a row's keys must not depend on the others of its batch
            frame["new task"] = False
        flags = [name for name in frame if name == "new task" or name.endswith("extrapolated")]
        return json.loads(
            frame.astype(dict.fromkeys(flags, bool)).to_json(orient="records", double_precision=15)
        )

    batcher = Batcher(regress, MAX_ROWS)
    example = json.loads(model.runs_[varying_columns(model)].iloc[0].to_json())
    about = {"model": "regressor", "columns": list(example), "outputs": output_names(model)}
    limits = f"A request takes up to {MAX_ROWS:,} rows and {MAX_ROW_BYTES // 10**6} MB."
    app = _service(access, MAX_ROW_BYTES, about, f"Predicts measurements from settings. {limits}")
    body = {"content": {"application/json": {"example": {"rows": [example]}}}}

    @app.post("/predict", response_model=None, openapi_extra={"requestBody": body})
    def predict(given: Rows | list[dict[str, Any]]) -> Response:
        """Each row's outputs, with the low and high ends of their bands, as `zsl predict` names them."""
        rows = given.rows if isinstance(given, Rows) else given
        if len(rows) > MAX_ROWS:
            raise LimitError(f"The request has {len(rows):,} rows, and the limit is {MAX_ROWS:,}.")
        names = dict.fromkeys(name for row in rows for name in row)
        if len(names) * len(rows) > MAX_ROW_BYTES:
            raise DataError("The rows have different keys. Give each the same columns.")
        columns = {name: [row.get(name) for row in rows] for name in names}
        settings = settings_of(table_of(Path("request"), columns), model)
        if len(settings) != len(rows) or not rows:
            raise DataError(f"A row is empty. Give each row the columns {', '.join(example)}.")
        if not (isinstance(given, Rows) and given.new):
            refuse_near_names(model, settings, '"new": true beside "rows"')
        found = batcher.submit(settings.to_dict("records")).result()
        return Json({"format_version": 1, "level": level, "predictions": found})

    return app


def _service(access: Access, max_bytes: int, about: dict[str, Any], description: str) -> FastAPI:
    if access.token:
        description += " Send the token in the header `Authorization: Bearer TOKEN`."
    refusals = {status: {"model": Refusal} for status in (400, 413, 422)}
    app = make_app(
        access, max_bytes, title=f"zsl {about['model']}", description=description, responses=refusals
    )

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded. It needs no token."""
        return {"status": "ok"}

    @app.get("/model")
    async def describe() -> dict[str, Any]:
        """A classifier's classes, or a regressor's columns and outputs."""
        return about

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(STATIC / "docs.html")

    return app


def _named_file(upload: UploadFile) -> io.BytesIO:
    upload.file.seek(0)
    file = io.BytesIO(upload.file.read())
    file.name = upload.filename or "(no name)"
    return file
