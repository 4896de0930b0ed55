"""JSON label files as tables: records, each id's labels, COCO and Label Studio's tasks."""

import json
from typing import Any

from .._messages import errors_at, quoted, repeated
from ..io import StrPath, Table
from .exports import label_studio_records
from .headings import suggested_role
from .lookup import Lookup
from .parsed import Parsed


def parse_document(document: Any, path: StrPath, lookup: Lookup) -> Parsed:
    layout, records = "JSON records", document
    try:
        if isinstance(document, dict) and {"images", "categories"} <= document.keys():
            layout = "COCO"
            with errors_at(path):
                records = _coco(document, lookup)
        elif isinstance(document, dict) and {"images", "annotations"} <= document.keys():
            raise ValueError(f'{path} is COCO without "categories". Give a file of instances.')
        elif isinstance(document, dict):
            lists = [own for own in document.values() if _are_records(own)]
            records = lists[0] if len(lists) == 1 else list(map(_keyed, document.items()))
        elif _are_records(document) and {"data", "annotations"} <= document[0].keys():
            layout = "a Label Studio export"
            records = label_studio_records(document)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} starts as {layout}, but is not whole ({error!r}).") from None
    if not _are_records(records):
        raise ValueError(f"{path} must hold a list of records, or each id's labels.")
    records = [{key: _cell(key, own) for key, own in each.items()} for each in records]
    left_out = {"neg_category_ids": "all categories without an object are absent"}
    is_lvis = layout == "COCO" and left_out.keys() <= document["images"][0].keys()
    return Parsed(Table.of_records(path, records), layout, left_out=left_out if is_lvis else {})


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _keyed(item: tuple[str, Any]) -> dict[str, Any]:
    return {"id": item[0], **(item[1] if isinstance(item[1], dict) else {"labels": item[1]})}


def _cell(key: str, value: Any) -> Any:
    """A list of words is a text. An empty list, unlike a missing one, says "no label"."""
    if not isinstance(value, list):
        return value
    if suggested_role(key) == "text" and all(isinstance(word, str) for word in value):
        return " ".join(value)
    return json.dumps(value)


def _coco(document: dict[str, Any], lookup: Lookup) -> list[dict[str, Any]]:
    """A category is found by its name, or by its id if the taxonomy gives that id no other name."""
    for part, key in (("images", "id"), ("images", "file_name"), ("categories", "id")):
        if twice := repeated(each[key] for each in document[part] if key in each):
            raise ValueError(f'several {part} have the "{key}" {quoted(twice)}. Give each its own.')
    categories, taxonomy = {}, lookup.taxonomy
    for id, name in ((each["id"], each["name"]) for each in document["categories"]):
        by_id = id in taxonomy and taxonomy.name(id) == (name if lookup.knows(name) else id)
        categories[id] = id if by_id else name
    labels: dict[str, list[str]] = {image["id"]: [] for image in document["images"]}
    for annotation in document.get("annotations", ()):
        for part in annotation.get("segments_info", [annotation]):  # Panoptic files nest them.
            labels[annotation["image_id"]].append(categories[part["category_id"]])
    return [
        {
            "file": image.get("file_name") or image["coco_url"],
            "labels": sorted(set(labels[image["id"]])) if document.get("annotations") else "?",
        }
        for image in document["images"]
    ]
