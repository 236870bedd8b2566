// The one table of conversions. For each pair of unlike columns it says as which type they are
// compared, how a stored value is read as that type, and how a value of that type is written back.
// A conversion may forget a spelling, and never information. docs/values.md has it in words.
#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>

#include "common/base/bytes.h"
#include "common/row/schema.h"
#include "common/row/value_rules.h"

namespace reckon {

// What the values of two paired columns are compared as.
struct Model {
  // Like one of the two, or a plain column of some third type. It has no name.
  Column column;
  // The user has named its type.
  bool stated = false;
  // Of a timestamp: what a number in its place counts.
  std::optional<EpochUnit> epoch;

  static Model Stated(Type type);
};

// Nothing where the two need no conversion, or where none is certain enough to be made unasked.
// Their types then agree or not, and the comparison goes ahead or not.
std::optional<Model> AgreeOnModel(const Column& one, const Column& other);

// A type that both can be read as if the user says so.
std::optional<Type> CommonType(const Column& one, const Column& other);

// What reports call the way in which the column is stored, such as "text" or "bit string".
std::string StoredAs(const Column& column);

// The surroundings of one value that is being converted.
struct Converting {
  const Column& column;
  const Model& model;
  const ValueRules& rules;
};

// Neither `read` nor `write` is ever given a NULL.
struct Conversion {
  // What does not read is written unchanged, and so differs from every value of the model's type.
  // Text with two readings fails, with a message that does not quote it.
  absl::Status (*read)(Value stored, const Converting& where, ByteWriter& out);
  // Writes the stored value for one of the model's type. `like` is another of the column's values,
  // whose spelling it follows, or NULL. If there is none, it writes nothing and returns false.
  bool (*write)(Value value, Value like, const Converting& where, ByteWriter& out);
  // Whether each value has one spelling, so that writing must give back the very value read.
  bool is_reversible = false;
  // Fails if `read` takes only the likeliest of a value's readings, so that a repair must not write
  // it over `replaced`, which is of the model's type. Either may be NULL. Null if it never does.
  absl::Status (*check_certain)(Value stored, Value replaced, const Converting& where) = nullptr;
};

// Null if the table has none.
const Conversion* FindConversion(const Column& column, const Model& model);

}  // namespace reckon
