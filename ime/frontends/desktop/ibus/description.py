"""The description of the component and its engine, in the order in which IBus serializes them."""

BUS_NAME = "org.freedesktop.IBus.Ime"
ENGINE_NAME = "ime"
MODE_PROPERTY_KEY = "InputMode"  # GNOME Shell shows the symbol of the property with this key

COMPONENT_FIELDS = {
    "name": BUS_NAME,
    "description": "The ime pinyin input method",
    "version": "",
    "license": "MIT",
    "author": "",
    "homepage": "",
    "exec": "",
    "textdomain": "",
}
ENGINE_FIELDS: dict[str, str | int] = {
    "name": ENGINE_NAME,
    "longname": "ime",
    "description": "Pinyin, with the profile of your terminal and editors",
    "language": "zh_CN",
    "license": "MIT",
    "author": "",
    "icon": "",
    "layout": "default",
    "rank": 50,
    "hotkeys": "",
    "symbol": "中",
    "setup": "",
    "layout_variant": "",
    "layout_option": "",
    "version": "",
    "textdomain": "",
    "icon_prop_key": MODE_PROPERTY_KEY,
}
