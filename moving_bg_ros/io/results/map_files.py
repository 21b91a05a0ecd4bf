"""The tracks as GeoJSON and as KML, for a GIS or Google Earth."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from ..text_files import write_whole
from .folder import Record, ResultFolder

_KML_TYPES = {
    "id": "int", "start_s": "double", "end_s": "double", "distance_m": "double", "speed_m_s": "double",
    "score": "double", "picture": "string",
}  # fmt: skip
_KML_YELLOW = "ff00dcff"  # opacity, blue, green, red


def write_map_files(folder: ResultFolder, source: str) -> None:
    """From tracks.jsonl. Nothing is written unless a track has a latitude."""
    lines = [(_properties(folder, each), each["path"]) for each in folder.read_tracks() if each.get("path")]
    if lines:
        name = "".join(each if each.isprintable() else "\ufffd" for each in Path(source).name)  # XML has no others.
        features = ",\n".join(json.dumps(_feature(number, *each)) for number, each in enumerate(lines, 1))
        write_whole(folder.geojson_file, f'{{"type": "FeatureCollection", "features": [\n{features}\n]}}\n')
        write_whole(folder.kml_file, "\n".join(_kml(name, lines)))


def _properties(folder: ResultFolder, track: Record) -> Record:
    picture = folder.track_picture_file(track["first_frame"], track["id"]).relative_to(folder.path).as_posix()
    return {
        "id": track["id"],
        "start_s": track["path"][0][0],
        "end_s": track["path"][-1][0],
        **{name: track[name] for name in ("start_time", "end_time", "distance_m", "speed_m_s")},
        "score": round(track["score"], 3),
        "picture": picture,
    }


def _line(path: list[list[float]]) -> list[list[float]]:
    """Both formats want two points."""
    return path if len(path) > 1 else path * 2


def _feature(number: int, properties: Record, path: list[list[float]]) -> Record:
    """It has a number of its own, since a GIS wants a unique one and a restart of the detector uses ids anew."""
    times_s, latitudes, longitudes = zip(*_line(path), strict=True)
    geometry = {"type": "LineString", "coordinates": list(zip(longitudes, latitudes, strict=True))}
    return {"type": "Feature", "id": number, "properties": properties | {"times_s": times_s}, "geometry": geometry}


def _kml(name: str, lines: list[tuple[Record, list[list[float]]]]) -> Iterator[str]:
    title, style, schema = Element("name"), Element("Style", id="line"), Element("Schema", name="track", id="track")
    title.text = f"What moves in {name}"
    _add(SubElement(style, "LineStyle"), color=_KML_YELLOW, width="3")
    for field, kind in _KML_TYPES.items():
        SubElement(schema, "SimpleField", name=field, type=kind)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document>'
    yield from (tostring(each, encoding="unicode") for each in (title, style, schema))
    yield from (tostring(_placemark(*each), encoding="unicode") for each in lines)
    yield "</Document></kml>\n"


def _placemark(track: Record, path: list[list[float]]) -> Element:
    mark, speed = Element("Placemark"), "" if track["speed_m_s"] is None else f" at {track['speed_m_s']:.1f} m/s"
    words = f"{track['start_s']:.1f} to {track['end_s']:.1f} s: {track['distance_m']:.0f} m{speed}"
    _add(mark, name=f"track {track['id']}", description=f'<img src="{track["picture"]}"/><br/>{words}')
    if track["start_time"] and track["end_time"]:
        _add(SubElement(mark, "TimeSpan"), begin=track["start_time"], end=track["end_time"])
    _add(mark, styleUrl="#line")
    data = SubElement(SubElement(mark, "ExtendedData"), "SchemaData", schemaUrl="#track")
    for field in _KML_TYPES:
        if track[field] is not None:
            SubElement(data, "SimpleData", name=field).text = str(track[field])
    points = " ".join(f"{longitude:.7f},{latitude:.7f}" for _, latitude, longitude in _line(path))
    _add(SubElement(mark, "LineString"), tessellate="1", coordinates=points)
    return mark


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text
