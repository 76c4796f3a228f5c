"""Write the events' JSON Schemas into this folder: `python -m docs.schemas.generate`."""

import json
from pathlib import Path

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import WithDefaultSchema

from tagstream.events import CatalogueEntry, Decision, Id, Question, Suggestion

FOLDER = Path(__file__).parent
# Only HTTP and Python may leave the id out.
StreamedQuestion = create_model("Question", __base__=Question, __doc__=Question.__doc__, id=(Id, Field()))
TOPICS = {"questions": StreamedQuestion, "suggestions": Suggestion, "decisions": Decision, "catalogue": CatalogueEntry}


class AsRead(GenerateJsonSchema):
    """What a site sends may have null for any optional field, which the models' types do not show."""

    def default_schema(self, schema: WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        if "type" in described:
            described["type"] = [described["type"], "null"]
        return described


def schemas() -> dict[str, str]:
    """Each file's name and text."""
    texts = {}
    for topic, kind in TOPICS.items():
        schema = kind.model_json_schema(schema_generator=GenerateJsonSchema if kind is Suggestion else AsRead)
        texts[f"{topic}.json"] = json.dumps({"$schema": GenerateJsonSchema.schema_dialect} | schema, indent=2) + "\n"
    return texts


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text, "utf-8")
