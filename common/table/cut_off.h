// The setting `ignore_newer`, which leaves rows out of a comparison by the value of one column.
#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/row/schema.h"
#include "common/row/value_rules.h"

namespace reckon {

// A row is left out if its column is past the limit on either side.
struct CutOff {
  std::string column;
  std::string limit;

  // As the user wrote it.
  std::string text() const { return column + "=" + limit; }
  bool operator==(const CutOff&) const = default;
};

// From COLUMN=VALUE, where the value is a number, a date or a timestamp.
absl::StatusOr<CutOff> ParseCutOff(std::string_view text);

// A daemon that shares no values applies the cut-off itself, and sends this in place of the values
// of a row that is past it. No canonical row begins with this byte.
inline constexpr std::string_view kWithheldNewerRow = "\xFF";

// Says whether a canonical row is past a cut-off. A table without the column has no such row.
// Not thread-safe.
class NewerThan {
 public:
  NewerThan(CutOff cut_off, ValueRules rules) : cut_off_(std::move(cut_off)), rules_(rules) {}

  absl::StatusOr<bool> operator()(const Schema& schema, std::string_view row);

 private:
  CutOff cut_off_;
  ValueRules rules_;
  // The schema of the latest call, and the column's place in its canonical rows.
  Schema schema_;
  size_t place_ = 0;
};

}  // namespace reckon
