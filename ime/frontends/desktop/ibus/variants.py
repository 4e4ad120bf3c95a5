"""The D-Bus form of IBus objects: a structure of the type name, attachments and the fields."""

from dbus_fast import Variant

from ime.frontends.desktop.ibus.description import (
    COMPONENT_FIELDS,
    ENGINE_FIELDS,
    MODE_PROPERTY_KEY,
)
from ime.frontends.desktop.panel import Panel, Switch

_ATTRIBUTE_UNDERLINE = 1
_UNDERLINE_SINGLE = 1
_PROPERTY_TYPE_NORMAL = 0
_PROPERTY_STATE_UNCHECKED = 0


def _serialize_object(type_name: str, signature: str, *fields: object) -> Variant:
    return Variant(f"(sa{{sv}}{signature})", (type_name, {}, *fields), verify=False)


_NO_ATTRIBUTES = _serialize_object("IBusAttrList", "av", [])


def serialize_text(text: str) -> Variant:
    """NUL characters, which D-Bus does not allow in a string, are removed."""
    return _serialize_object("IBusText", "sv", text.replace("\0", ""), _NO_ATTRIBUTES)


def serialize_preedit(text: str) -> Variant:
    underline = _serialize_object(
        "IBusAttribute", "uuuu", _ATTRIBUTE_UNDERLINE, _UNDERLINE_SINGLE, 0, len(text)
    )
    attributes = _serialize_object("IBusAttrList", "av", [underline])
    return _serialize_object("IBusText", "sv", text.replace("\0", ""), attributes)


def deserialize_text(variant: Variant) -> str:
    return str(variant.value[2])


def serialize_lookup_table(panel: Panel) -> Variant:
    """Return the current page, between placeholders that make the panel enable its page buttons."""
    page_size, placeholder = panel["page_size"], serialize_text("")
    page_start_index = page_size if panel["has_previous_page"] else 0
    candidates = [
        *[placeholder] * page_start_index,
        *(serialize_text(candidate["text"]) for candidate in panel["candidates"]),
        *[placeholder] * panel["has_next_page"],
    ]
    # A panel replaces an empty label with a digit.
    labels = [serialize_text(candidate["label"] or " ") for candidate in panel["candidates"]]
    cursor_index, is_cursor_visible, wraps = page_start_index + panel["highlighted"], True, False
    return _serialize_object(
        *("IBusLookupTable", "uubbiavav", page_size, cursor_index, is_cursor_visible, wraps),
        *(int(panel["is_vertical"]), candidates, labels),
    )


def serialize_property(switch: Switch) -> Variant:
    key = MODE_PROPERTY_KEY if switch["name"] == "mode" else switch["name"]
    label = tooltip = serialize_text(switch["label"])
    icon, is_sensitive, is_visible = "", True, True
    return _serialize_object(
        *("IBusProperty", "suvsvbbuvv", key, _PROPERTY_TYPE_NORMAL, label, icon, tooltip),
        *(is_sensitive, is_visible, _PROPERTY_STATE_UNCHECKED, serialize_properties([])),
        serialize_text(switch["symbol"]),
    )


def serialize_properties(switches: list[Switch]) -> Variant:
    return _serialize_object("IBusPropList", "av", list(map(serialize_property, switches)))


def serialize_component() -> Variant:
    signature = "".join("u" if isinstance(value, int) else "s" for value in ENGINE_FIELDS.values())
    engine = _serialize_object("IBusEngineDesc", signature, *ENGINE_FIELDS.values())
    return _serialize_object(
        "IBusComponent", "ssssssssavav", *COMPONENT_FIELDS.values(), [], [engine]
    )
