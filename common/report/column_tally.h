#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/row/schema.h"
#include "common/row/value_rules.h"
#include "reckon/v1/report.pb.h"

namespace reckon {

// Counts changed rows by column, and notices when one more of the user's rules would settle them
// all. It gives no hint where the rows that it sees do not show what the rule would do.
class ColumnTally {
 public:
  // An option, as it would be typed.
  struct Remedy {
    std::string option;
    // What it does to every column. A --type does nothing to the others.
    ValueRules rules;
  };

  explicit ColumnTally(const Schema& schema);

  // Takes two canonical rows that differ.
  void Add(std::string_view source, std::string_view target);

  // The summary has its counts of rows.
  void Finish(v1::Summary& summary) const;

 private:
  // The mildest first.
  std::vector<Remedy> RemediesFor(const Column& column, Value left, Value right) const;

  // In the order of a canonical row.
  std::vector<Column> columns_;
  std::vector<uint64_t> counts_;
  size_t key_width_;
  // Those in force, as ValueRules::text().
  std::string rules_;
  uint64_t rows_ = 0;
  // The options that would have settled every value so far.
  std::optional<std::vector<Remedy>> remedies_;
};

// A summary's `hint` for this option.
std::string HintFor(std::string_view option);

}  // namespace reckon
