// A JSON value that owns its json-c reference. Reading an absent member gives an empty value.
#pragma once

#include <json.h>

#include <cstdint>
#include <string>
#include <utility>

class Json {
public:
    explicit Json(json_object *value = nullptr) : value_(value) {}
    Json(const Json &other) : value_(json_object_get(other.value_)) {}
    Json &operator=(Json other) {
        std::swap(value_, other.value_);
        return *this;
    }
    ~Json() { json_object_put(value_); }

    static Json createObject() { return Json(json_object_new_object()); }
    static Json parse(const std::string &text) { return Json(json_tokener_parse(text.c_str())); }
    std::string serialize() const {
        return json_object_to_json_string_ext(value_, JSON_C_TO_STRING_PLAIN);
    }

    Json &setValue(const char *name, const Json &value) {
        json_object_object_add(value_, name, json_object_get(value.value_));
        return *this;
    }
    Json &setString(const char *name, const std::string &value) {
        return setValue(name, Json(json_object_new_string(value.c_str())));
    }
    Json &setInteger(const char *name, int64_t value) {
        return setValue(name, Json(json_object_new_int64(value)));
    }
    Json &setBoolean(const char *name, bool value) {
        return setValue(name, Json(json_object_new_boolean(value)));
    }

    explicit operator bool() const { return value_ != nullptr; }
    Json operator[](const char *name) const {
        json_object *member = nullptr;
        json_object_object_get_ex(value_, name, &member);
        return Json(json_object_get(member));
    }
    Json getItem(int index) const {
        return Json(json_object_get(json_object_array_get_idx(value_, index)));
    }
    int getLength() const {
        return json_object_is_type(value_, json_type_array) ? json_object_array_length(value_) : 0;
    }
    std::string toString() const { return value_ ? json_object_get_string(value_) : ""; }
    int toInteger() const { return json_object_get_int(value_); }
    bool toBoolean() const { return json_object_get_boolean(value_); }

private:
    json_object *value_;
};
