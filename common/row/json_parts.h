#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <string>
#include <string_view>

namespace reckon {

// A member of a JSON object, or an item of an array. Its strings last as long as the visit.
struct JsonPart {
  enum class Kind { kNull, kBool, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  // Empty in an array.
  std::string_view name;
  // As it was written, so that a number keeps every digit.
  std::string_view source;
  // A string's content.
  std::string_view text;
};

// Python and DuckDB write NaN, Infinity and -Infinity, which JSON lacks.
enum class JsonNumbers { kFinite, kAlsoNonFinite };

// Checks that `json` is one well-formed object or array, and visits what is directly inside it.
absl::Status ForEachJsonPart(std::string_view json, JsonPart::Kind container,
                             absl::FunctionRef<absl::Status(const JsonPart&)> visit,
                             JsonNumbers numbers = JsonNumbers::kFinite);

// The JSON string that holds this text.
std::string JsonQuoted(std::string_view text);

}  // namespace reckon
