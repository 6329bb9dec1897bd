"""The labelling page's HTTP routes, each a call of its session."""

import io
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Query
from fastapi.responses import FileResponse, Response
from pydantic import BaseModel, Field

from zsl.data.formats.images import open_image
from zsl.server.app import make_app
from zsl.server.guard import STATIC, Access
from zsl.server.labelling.session import Answer, Session

MAX_BYTES = 10**6
THUMBNAIL, LARGEST = 512, 16_000  # pixels a side
View = Literal["next", "random", "doubtful", "unknown", "errors", "labelled", "skipped", "class"]


class Answers(BaseModel):
    answers: list[Answer]
    view: View = "next"
    name: str = ""
    screen: list[int] = []


class ClassEdit(BaseModel):
    name: str = Field(max_length=200)
    description: str = ""
    old: str | None = None


def labelling_app(session: Session, access: Access) -> FastAPI:
    app = make_app(access, MAX_BYTES, openapi_url=None)

    @app.get("/")
    def page() -> Response:
        return FileResponse(STATIC / "label.html", headers={"cache-control": "no-store"})

    @app.get("/api/status", response_model=None)
    def status() -> Any:
        return session.status()

    @app.get("/api/screen", response_model=None)
    def screen(view: View = "next", name: str = "", page: Annotated[int, Query(ge=0)] = 0) -> Any:
        return session.screen(view, name, page)

    @app.post("/api/answers", response_model=None)
    def answers(given: Answers) -> Any:
        return session.answer(given.answers, given.view, given.name, given.screen)

    @app.post("/api/undo", response_model=None)
    def undo() -> Any:
        return session.undo()

    @app.post("/api/classes", response_model=None)
    def edit_class(given: ClassEdit) -> Any:
        return session.edit_class(given.name, given.description, given.old)

    @app.get("/images/{number}")
    def image(number: int, full: bool = False) -> Response:
        """Always encoded anew, so that a browser can show any format and gets nothing but pixels."""
        if number not in session.pile.keys:
            raise HTTPException(404, f"There is no image {number}.")
        picture = open_image(session.pile.path(number), None if full else THUMBNAIL)
        picture.thumbnail((LARGEST if full else THUMBNAIL,) * 2)
        picture.info.clear()
        picture.save(encoded := io.BytesIO(), "JPEG", quality=95 if full else 88)
        # The address holds this run's token, so a number cannot come to mean another image.
        headers = {"cache-control": "private, max-age=3600"}
        return Response(encoded.getvalue(), media_type="image/jpeg", headers=headers)

    return app
